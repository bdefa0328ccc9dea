import { dereference, type Schema, type SchemaDraft, validate } from '@cfworker/json-schema';
import { describeError } from '../error.ts';
import { PATTERN_LIMIT_MS, withinTimeLimit } from '../time-limit.ts';
import { formatPath, isRecord, type JsonObject, stringifyJson } from './json.ts';
import { describeErrors, MAX_LISTED } from './schema-errors.ts';
import { withStandIns } from './schema-integers.ts';
import { keywordProblem, subschemas } from './schema-keywords.ts';
import { type Lookup, type Resolve, resolverFor } from './schema-references.ts';

export type JsonSchema = JsonObject | boolean;

interface Prepared {
  root: Schema;
  draft: SchemaDraft;
  lookup: Lookup;
  /** Whether some value could take long to check, so that the check needs a time limit. */
  canBeSlow: boolean;
}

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
    // The validator marks each object with its place, so parts shared through YAML aliases each need a copy of their own.
    const text = stringifyJson({ ...schema, $schema: undefined });
    const root = deepCopy({ ...schema, $schema: undefined }) as Schema;
    const canBeSlow = /"(pattern|patternProperties|format|uniqueItems|\$ref|\$dynamicRef)":/.test(text);
    result = { root, draft: draftOf(schema) ?? '2020-12', lookup: dereference(root), canBeSlow };
    prepared.set(schema, result);
  }
  return result;
}

function deepCopy(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(deepCopy);
  if (!isRecord(value)) return value;
  const members = Object.entries(value).filter(([, member]) => member !== undefined);
  return Object.fromEntries(members.map(([key, member]) => [key, deepCopy(member)]));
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
  const { root, lookup } = prepare(schema);
  const reasons = [...new Set(describeErrors(errors, root, resolverFor(lookup), value))];
  const more = reasons.length > MAX_LISTED ? `; and ${reasons.length - MAX_LISTED} more` : '';
  return reasons.slice(0, MAX_LISTED).join('; ') + more || 'the value does not fit the schema';
}

/** Why `schema` is not a usable JSON Schema, or undefined when it is. */
export function jsonSchemaProblem(schema: JsonSchema): string | undefined {
  if (typeof schema === 'boolean') return undefined;
  if (!isRecord(schema)) return 'a JSON Schema is a map, true or false';
  const draft = draftOf(schema);
  if (!draft) return `\`$schema\` must name draft 4, 6, 7, 2019-09 or 2020-12, not ${stringifyJson(schema.$schema)}`;
  const problems = problemsIn(schema, [], (node, key) => keywordProblem(key, node[key], draft));
  try {
    // Resolving references is the slow part, and can fail only when one of these keys is present.
    if (problems.length === 0 && /"(\$ref|\$dynamicRef|\$id)":|"id":"/.test(stringifyJson(schema))) {
      const { root, lookup } = prepare(schema);
      const resolve = resolverFor(lookup);
      problems.push(...problemsIn(root, [], (node, key) => referenceProblem(node, key, resolve)));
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

function referenceProblem(schema: Schema, key: string, resolve: Resolve): string | undefined {
  if (key !== '$ref' && key !== '$dynamicRef') return undefined;
  const target = resolve(schema, schema[key]);
  if (target === undefined) return `points to ${stringifyJson(schema[key])}, which is not in this schema`;
  // A cycle of references that never descends into the value would recurse forever.
  const reached = new Set<unknown>([target]);
  for (const node of reached) {
    if (!isRecord(node)) continue;
    const next = ['allOf', 'anyOf', 'oneOf', 'not', 'if', 'then', 'else'].flatMap((keyword) => node[keyword] ?? []);
    for (const inner of [...next, resolve(node, node.$ref)]) reached.add(inner);
  }
  return reached.has(schema) ? 'leads back to itself' : undefined;
}
