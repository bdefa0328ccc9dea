import { unescape as unescapeUri } from 'node:querystring';
import { dereference, type OutputUnit, type Schema, type SchemaDraft, validate } from '@cfworker/json-schema';
import { describeError } from '../error.ts';
import { clip } from '../text.ts';
import { PATTERN_LIMIT_MS, withinTimeLimit } from '../time-limit.ts';
import { formatPath, isRecord, type JsonObject, stringifyJson } from './json.ts';
import { withStandIns } from './schema-integers.ts';
import { keywordProblem, subschemas } from './schema-keywords.ts';

export type JsonSchema = JsonObject | boolean;

interface Prepared {
  root: Schema;
  draft: SchemaDraft;
  lookup: Record<string, Schema | boolean>;
  /** Whether some value could take long to check, which is worth a watchdog. */
  canBeSlow: boolean;
}

const MAX_LISTED = 5;
const DRAFTS: Record<string, SchemaDraft> = {
  'draft-04': '4',
  'draft-06': '7',
  'draft-07': '7',
  'draft/2019-09': '2019-09',
  'draft/2020-12': '2020-12',
};

const prepared = new WeakMap<JsonObject, Prepared>();

function draftOf({ $schema }: JsonObject): SchemaDraft | undefined {
  if ($schema === undefined) return '2020-12';
  const name = /^https?:\/\/json-schema\.org\/(?:(draft[-/][\d-]+)\/)?schema#?$/.exec(String($schema));
  return name ? DRAFTS[name[1] ?? 'draft/2020-12'] : undefined;
}

function prepare(schema: JsonObject): Prepared {
  let result = prepared.get(schema);
  if (!result) {
    // The validator marks each object with its place, so parts shared through YAML aliases must be copied apart.
    const text = stringifyJson({ ...schema, $schema: undefined });
    const root = copyApart({ ...schema, $schema: undefined }) as Schema;
    const canBeSlow = /"(pattern|patternProperties|format|uniqueItems|\$ref|\$dynamicRef)":/.test(text);
    result = { root, draft: draftOf(schema) ?? '2020-12', lookup: dereference(root), canBeSlow };
    prepared.set(schema, result);
  }
  return result;
}

function copyApart(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(copyApart);
  if (!isRecord(value)) return value;
  const members = Object.entries(value).filter(([, member]) => member !== undefined);
  return Object.fromEntries(members.map(([key, member]) => [key, copyApart(member)]));
}

/**
 * Why `value` does not fit `schema`, naming each place and what it takes, or undefined when it does.
 * Throws `HarnessError` when the check takes too long.
 */
export function schemaMismatch(schema: JsonSchema, value: unknown): string | undefined {
  if (typeof schema === 'boolean') return schema ? undefined : 'the schema `false` admits nothing';
  const checked = withStandIns(schema, value) ?? { schema, value };
  const ready = prepare(checked.schema);
  const check = () => validate(checked.value, ready.root, ready.draft, ready.lookup, false);
  const { valid, errors } = ready.canBeSlow
    ? withinTimeLimit('the check against the schema', PATTERN_LIMIT_MS, check)
    : check();
  if (valid) return undefined;
  const reasons = [...new Set(describeErrors(errors, prepare(schema), value))];
  const more = reasons.length > MAX_LISTED ? `; and ${reasons.length - MAX_LISTED} more` : '';
  return reasons.slice(0, MAX_LISTED).join('; ') + more;
}

/** Keywords whose error only announces the errors that follow it. */
const ANNOUNCERS =
  /^(\$\w*[rR]ef|allOf|if|dependentSchemas|properties|items|(additional|unevaluated|pattern|prefix)(Properties|Items))$/;

function describeErrors(errors: readonly OutputUnit[], ready: Prepared, whole: unknown): string[] {
  const reasons: string[] = [];
  const failed = new Set<string>();
  for (let index = 0; index < errors.length && reasons.length < 1000; index++) {
    const error = errors[index] as OutputUnit;
    const { keyword, instanceLocation } = error;
    if (ANNOUNCERS.test(keyword)) {
      if (keyword === 'properties') failed.add(errors[index + 1]?.instanceLocation ?? '');
      continue;
    }
    // The validator also counts a declared property that failed as an additional one.
    if (keyword === 'false' && errors[index - 1]?.keyword !== 'properties' && failed.has(instanceLocation)) continue;
    const inner: OutputUnit[] = [];
    for (let next = errors[index + 1]; next && isUnder(next, error); next = errors[++index + 1]) inner.push(next);
    const { path, value } = follow(whole, instanceLocation);
    const subject = path.length > 0 ? `\`${formatPath(path)}\`` : 'the value';
    if (keyword === 'required') {
      reasons.push(`\`${formatPath([...path, /"(.*)"/s.exec(error.error)?.[1] ?? ''])}\` is required`);
    } else if (/^(any|one)Of$/.test(keyword) && inner.length > 0) {
      const options = describeErrors(inner, ready, whole).slice(0, MAX_LISTED);
      reasons.push(`${subject} fits none of its options (${options.join(', or ')})`);
    } else {
      reasons.push(`${subject} ${requirement(error, ruleAt(ready, error.keywordLocation), value)}`);
    }
  }
  return reasons;
}

function isUnder(inner: OutputUnit, outer: OutputUnit): boolean {
  if (inner.keyword === 'false') return /^(any|one)Of$/.test(outer.keyword);
  return inner.keywordLocation.startsWith(`${outer.keywordLocation}/`);
}

const BOUNDS: Record<string, string> = {
  minimum: 'be at least #',
  maximum: 'be at most #',
  exclusiveMinimum: 'be above #',
  exclusiveMaximum: 'be below #',
  multipleOf: 'be a multiple of #',
  minLength: 'have at least # characters',
  maxLength: 'have at most # characters',
  minItems: 'have at least # items',
  maxItems: 'have at most # items',
  const: 'be #',
  enum: 'be one of #',
  pattern: 'match the pattern #',
  format: 'have the format #',
};

function requirement({ keyword, error }: OutputUnit, rule: unknown, value: unknown): string {
  if (keyword === 'false') return 'is not allowed';
  const actual = `, not ${clip(stringifyJson(value) ?? 'nothing', 80)}`;
  if (keyword === 'type' && rule) return `must be of type ${[rule].flat().join(' or ')}${actual}`;
  const bound =
    rule === undefined || error.includes('or equal to') !== keyword.startsWith('excl') ? '' : BOUNDS[keyword];
  if (bound) return `must ${bound.replace('#', () => clip(stringifyJson(rule), 400))}${actual}`;
  return `breaks \`${keyword}\`: ${error.replace(/^Instance /, 'it ').replace(/\.$/, '')}`;
}

function pointerKeys(pointer: string): string[] {
  const keys = pointer.split('/').slice(1);
  return keys.map((key) => unescapeUri(key).replaceAll('~1', '/').replaceAll('~0', '~'));
}

function follow(whole: unknown, pointer: string): { path: (string | number)[]; value: unknown } {
  let value = whole;
  const path = pointerKeys(pointer).map((key) => {
    const step = Array.isArray(value) ? Number(key) : key;
    value = Object(value)[key];
    return step;
  });
  return { path, value };
}

function ruleAt({ root, lookup }: Prepared, pointer: string): unknown {
  return pointerKeys(pointer).reduce<unknown>((node, key) => {
    const schema: Schema = Object(node);
    return key === '$ref' && schema.__absolute_ref__ ? lookup[schema.__absolute_ref__] : schema[key];
  }, root);
}

/** Why `schema` is not a usable JSON Schema, or undefined when it is. */
export function jsonSchemaProblem(schema: JsonSchema): string | undefined {
  if (typeof schema === 'boolean') return undefined;
  if (!isRecord(schema)) return 'a JSON Schema is a map, true or false';
  const draft = draftOf(schema);
  if (!draft) return `\`$schema\` must name draft 4, 6, 7, 2019-09 or 2020-12, not ${stringifyJson(schema.$schema)}`;
  const problems = problemsIn(schema, [], (node, key) => keywordProblem(key, node[key], draft));
  try {
    // Indexing costs more than the rest, and only these keys can make it fail.
    if (problems.length === 0 && /"(\$ref|\$dynamicRef|\$id)":|"id":"/.test(stringifyJson(schema))) {
      const { root, lookup } = prepare(schema);
      problems.push(...problemsIn(root, [], (node, key) => referenceProblem(node, key, lookup)));
    }
  } catch (error) {
    problems.push(describeError(error));
  }
  return problems.length > 0 ? `not a valid JSON Schema: ${problems.slice(0, MAX_LISTED).join('; ')}` : undefined;
}

function problemsIn(
  schema: Record<string, unknown>,
  path: PropertyKey[],
  problemOf: (schema: Record<string, unknown>, key: string) => string | undefined,
): string[] {
  return Object.keys(schema).flatMap((key) => {
    const problem = problemOf(schema, key);
    if (problem) return `\`${formatPath([...path, key])}\` ${problem}`;
    return subschemas(key, schema[key]).flatMap(([keys, inner]) => problemsIn(inner, [...path, ...keys], problemOf));
  });
}

function referenceProblem(schema: Schema, key: string, lookup: Prepared['lookup']): string | undefined {
  if (key !== '$ref' && key !== '$dynamicRef') return undefined;
  const target = lookup[key === '$ref' ? (schema.__absolute_ref__ ?? '') : (schema.__absolute_dynamic_ref__ ?? '')];
  if (target === undefined) return `points to ${stringifyJson(schema[key])}, which is not in this schema`;
  // A reference that comes back without stepping into the value would never end.
  const reached = new Set<unknown>([target]);
  for (const node of reached) {
    if (!isRecord(node)) continue;
    const next = ['allOf', 'anyOf', 'oneOf', 'not', 'if', 'then', 'else'].flatMap((keyword) => node[keyword] ?? []);
    for (const inner of [...next, lookup[String(node.__absolute_ref__)]]) reached.add(inner);
  }
  return reached.has(schema) ? 'leads back to itself' : undefined;
}
