import { CORE_SCHEMA, floatCoreTag, intCoreTag, loadAll, mergeTag, NOT_RESOLVED, YAMLException } from 'js-yaml';
import { ConfigError } from '../base/error.ts';
import { longInteger } from '../base/json/integers.ts';
import { MAX_DEPTH } from '../base/json/json.ts';

export const FENCED = { line: 1, message: 'starts with a Markdown fence; delete the ``` lines' };
const COMMENTED = 'cannot be parsed: JSON has no comments; delete this one';
const MAX_ALIAS_VALUES = 10_000_000;
const MAX_ALIAS_CHARS = 256_000_000;

/** Called for a fraction whose spelling a number would lose, such as `1.10`. True reads it as a number, false as text. */
type OnRespelt = () => boolean;

/** Keeps `007`, `+4420`, `0x1F` and `.inf` as text, since a JSON number would change or lose them. */
function withoutLoss(tag: typeof intCoreTag, onRespelt: OnRespelt): typeof intCoreTag {
  return {
    ...tag,
    resolve(source, isExplicit, tagName) {
      const integer = longInteger(source);
      // The library's types know no bigint, but it passes on whatever a tag gives.
      if (integer !== undefined && source.startsWith(String(integer))) return integer as unknown as number;
      const value = tag.resolve(source, isExplicit, tagName);
      if (value === NOT_RESOLVED || !Number.isFinite(value)) return NOT_RESOLVED;
      const isFraction = tag === floatCoreTag && /[.e]/i.test(source);
      const isExact = String(value) === source;
      const isNumber = isExplicit || (isFraction ? isExact || onRespelt() : isExact && Number.isSafeInteger(value));
      return isNumber ? value : NOT_RESOLVED;
    },
  };
}

export interface Parsed {
  value: unknown;
  /** The same with numbers such as `1.10` as text. Undefined when there are none. */
  asWritten: (() => unknown) | undefined;
}

/** YAML or JSON text as a JSON value; null when it holds none. Throws `ConfigError`. */
export function parseYaml(text: string, file: string): Parsed {
  let hasRespelt = false;
  let second: unknown;
  const value = parse(text, file, () => (hasRespelt = true));
  return { value, asWritten: hasRespelt ? () => (second ??= parse(text, file, () => false)) : undefined };
}

function parse(text: string, file: string, onRespelt: OnRespelt): unknown {
  const schema = CORE_SCHEMA.withTags(
    mergeTag,
    withoutLoss(intCoreTag, onRespelt),
    withoutLoss(floatCoreTag, onRespelt),
  );
  let documents: unknown[];
  try {
    documents = loadAll(text, { schema, maxDepth: MAX_DEPTH, maxTotalMergeKeys: MAX_ALIAS_VALUES });
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    throw new ConfigError([{ file, ...syntaxProblem(error, text) }]);
  }
  const [value = null, ...others] = documents.filter((document) => document !== null);
  // YAML reads a JSON file that starts with a comment as one long string.
  if (typeof value === 'string' && /^\/[/*]/.test(value))
    throw new ConfigError([{ file, line: 1, message: COMMENTED }]);
  const message =
    others.length > 0 ? 'holds several YAML documents (`---`); give each its own file' : sizeProblem(value, text);
  if (message) throw new ConfigError([{ file, line: 1, message }]);
  return value;
}

function syntaxProblem({ reason, mark }: YAMLException, text: string): { line: number; message: string } {
  const lines = text.split('\n');
  if (text.startsWith('```')) return FENCED;
  const comment = /^\s*(\/[/*]|[[{])/.test(text) ? lines.findIndex((line) => /^\s*\/[/*]/.test(line)) : -1;
  if (comment >= 0) return { line: comment + 1, message: COMMENTED };
  const braces = /(^\s*-|:|[[,])\s+\{\{[^{}]*\}\}/;
  // An unquoted `{{name}}` parses as a map used as a key, which the parser reports at line 1.
  const index = /complex keys/.test(reason) ? lines.findIndex((line) => braces.test(line)) : -1;
  const line = index >= 0 ? index : (mark?.line ?? 0);
  const hint = /\{\{/.test(lines[line] ?? '') ? '; put text with a {{placeholder}} in quotes' : '';
  const pasted = /[:-]\u00a0|^ *\u00a0/m.exec(text);
  const space = pasted ? `; line ${text.slice(0, pasted.index).split('\n').length} has a no-break space` : '';
  const tab = lines[line]?.startsWith('\t') && !reason.includes('tab') ? '; indent with spaces, not tabs' : '';
  return { line: line + 1, message: `cannot be parsed: ${reason}${hint}${space}${tab}` };
}

/** Checks the size and depth that `value` has once its aliases are expanded. */
function sizeProblem(value: unknown, text: string): string | undefined {
  let values = MAX_ALIAS_VALUES + text.length;
  let chars = MAX_ALIAS_CHARS + text.length;
  function walk(item: unknown, depth: number): string | undefined {
    if (typeof item === 'string') chars -= item.length;
    if (--values < 0 || chars < 0) return 'its aliases expand past the limit of 10 million values or 256 MB of text';
    if (typeof item !== 'object' || item === null) return undefined;
    if (depth > MAX_DEPTH) return `is nested deeper than the limit of ${MAX_DEPTH} levels, or holds itself by an alias`;
    for (const member of Array.isArray(item) ? item : Object.values(item)) {
      const problem = walk(member, depth + 1);
      if (problem) return problem;
    }
    return undefined;
  }
  return walk(value, 1);
}
