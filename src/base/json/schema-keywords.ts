import type { SchemaDraft } from '@cfworker/json-schema';
import { distance } from 'fastest-levenshtein';
import { describeError } from '../error.ts';
import { dialectProblem } from '../regex.ts';
import { clip } from '../text.ts';
import { isRecord, stringifyJson } from './json.ts';

const TYPES: unknown[] = ['object', 'array', 'string', 'number', 'integer', 'boolean', 'null'];

const isSchema = (value: unknown) => isRecord(value) || typeof value === 'boolean';
const isText = (value: unknown) => typeof value === 'string';
const isNumber = (value: unknown) => Number.isFinite(value) || typeof value === 'bigint';
const listOf = (fits: (item: unknown) => boolean) => (value: unknown) => Array.isArray(value) && value.every(fits);
const mapOf = (fits: (item: unknown) => boolean) => (value: unknown) =>
  isRecord(value) && Object.values(value).every(fits);

interface Kind {
  keywords: string;
  takes: string;
  fits(value: unknown, draft: SchemaDraft): boolean;
  /** Whether subschemas are the keyword's value, or the members of that value. */
  holds?: 'value' | 'members';
}

// Checked by hand: validating against the meta-schemas would cost several milliseconds at every start.
const KINDS: Kind[] = [
  {
    keywords: 'type',
    takes: `one or a list of ${TYPES.join(', ').replace('null', '"null"')}`,
    fits: (value) => [value].flat().every((type) => TYPES.includes(type)),
  },
  {
    keywords:
      'additionalProperties additionalItems unevaluatedProperties unevaluatedItems propertyNames contains not if then else',
    takes: 'a schema',
    fits: isSchema,
    holds: 'value',
  },
  {
    keywords: 'items',
    takes: 'a schema (for a tuple, use `prefixItems`)',
    fits: (value, draft) => isSchema(value) || (draft !== '2020-12' && listOf(isSchema)(value)),
    holds: 'value',
  },
  {
    keywords: 'allOf anyOf oneOf prefixItems',
    takes: 'a list of schemas',
    fits: (value) => listOf(isSchema)(value) && String(value) !== '',
    holds: 'value',
  },
  {
    keywords: 'properties patternProperties dependentSchemas $defs definitions',
    takes: 'a map of names to schemas, such as { name: { type: string } }',
    fits: mapOf(isSchema),
    holds: 'members',
  },
  {
    keywords: 'dependencies',
    takes: 'a map of schemas or lists of names',
    fits: mapOf((item) => isSchema(item) || listOf(isText)(item)),
    holds: 'members',
  },
  { keywords: 'dependentRequired', takes: 'a map of lists of names', fits: mapOf(listOf(isText)) },
  { keywords: 'required', takes: 'a list of property names', fits: listOf(isText) },
  { keywords: 'enum', takes: 'a list', fits: Array.isArray },
  { keywords: 'minimum maximum', takes: 'a number', fits: isNumber },
  { keywords: 'multipleOf', takes: 'a number above 0', fits: (value) => typeof value === 'number' && value > 0 },
  {
    keywords: 'exclusiveMinimum exclusiveMaximum',
    takes: 'a number (in draft 4, true or false)',
    fits: (value, draft) => (draft === '4' ? typeof value === 'boolean' : isNumber(value)),
  },
  {
    keywords: 'minLength maxLength minItems maxItems minProperties maxProperties minContains maxContains',
    takes: 'a whole number',
    fits: (value) => isNumber(value) && Number.isInteger(Number(value)) && Number(value) >= 0,
  },
  { keywords: 'uniqueItems', takes: 'true or false', fits: (value) => typeof value === 'boolean' },
  { keywords: '$ref $dynamicRef $id id $anchor pattern format', takes: 'text', fits: isText },
  { keywords: 'const default example examples title description contentSchema', takes: 'any value', fits: () => true },
];

const KIND_OF = new Map(KINDS.flatMap((kind) => kind.keywords.split(' ').map((keyword) => [keyword, kind] as const)));

/** What is wrong with one member of a schema, to follow its name in a sentence. */
export function keywordProblem(keyword: string, value: unknown, draft: SchemaDraft): string | undefined {
  const kind = KIND_OF.get(keyword);
  if ((!kind || keyword === 'id') && isRecord(value) && TYPES.includes(value.type) && !keyword.startsWith('x-')) {
    return 'is no keyword; a property belongs under `properties`';
  }
  if (!kind) {
    // The standard ignores unknown keywords, so a typo would silently switch a check off.
    const meant = [...KIND_OF.keys()].find(
      (known) => known.length > 3 && distance(known.toLowerCase(), keyword.toLowerCase()) <= (known.length > 7 ? 2 : 1),
    );
    return meant && `is no keyword; did you mean \`${meant}\`?`;
  }
  if (!kind.fits(value, draft)) return `must be ${kind.takes}, not ${clip(stringifyJson(value) ?? 'nothing', 60)}`;
  try {
    const patterns = keyword === 'patternProperties' ? Object.keys(Object(value)) : [];
    for (const pattern of keyword === 'pattern' ? [String(value)] : patterns) {
      const problem = dialectProblem(pattern);
      if (problem) return `is no valid pattern: ${problem}`;
      RegExp(pattern, 'u');
    }
    return undefined;
  } catch (error) {
    return `is no valid pattern: ${describeError(error)}`;
  }
}

/** The schemas directly inside one member of a schema, each with the keys that lead to it. */
export function subschemas(keyword: string, value: unknown): [PropertyKey[], Record<string, unknown>][] {
  const holds = KIND_OF.get(keyword)?.holds;
  if (!holds) return [];
  if (holds === 'value' && isRecord(value)) return [[[keyword], value]];
  const members = Array.isArray(value) ? [...value.entries()] : Object.entries(Object(value));
  return members.flatMap(([key, member]) => (isRecord(member) ? [[[keyword, key], member]] : []));
}
