import { isRecord, type Json, type JsonObject } from '../../base/json/json.ts';
import { valueAt } from '../../suite/field.ts';
import { tidy } from './policy-changes.ts';

const MAX_DEPTH = 8;
const MAX_SIZE = 1000;
const BY_FORMAT: Record<string, string> = {
  email: 'someone@example.com',
  uri: 'https://example.com/',
  url: 'https://example.com/',
  hostname: 'example.com',
  date: '2030-01-01',
  'date-time': '2030-01-01T12:00:00Z',
  time: '12:00:00Z',
  duration: 'P1D',
  uuid: '00000000-0000-4000-8000-000000000000',
  ipv4: '192.0.2.1',
  ipv6: '2001:db8::1',
};

/** A schema with its local reference followed, its `allOf` merged and the first of its options taken. */
export function flatten(schema: unknown, root: JsonObject, depth = 0): Record<string, unknown> {
  if (!isRecord(schema) || depth > MAX_DEPTH) return {};
  const { $ref, allOf, anyOf, oneOf, ...own } = schema;
  const target = typeof $ref === 'string' ? valueAt(root, $ref.split('/').slice(1)) : undefined;
  const parts = [target, ...[allOf].flat(), [anyOf ?? oneOf].flat()[0]].map((part) => flatten(part, root, depth + 1));
  const all = [...parts, own];
  const properties = Object.assign({}, ...all.map((part) => part.properties));
  return Object.assign({}, ...all, { properties, required: all.flatMap((part) => part.required ?? []) });
}

/** The plainest value that is likely to fit. Callers check it against the schema. */
export function sampleOf(written: unknown, root: JsonObject, depth = 0): Json {
  const schema = flatten(written, root);
  const given = [schema.const, [schema.examples].flat()[0], schema.default, [schema.enum].flat()[0]];
  const known = given.find((value) => value !== undefined);
  if (known !== undefined || depth > MAX_DEPTH) return (known ?? null) as Json;
  const required = schema.required as string[] | undefined;
  switch ([schema.type].flat()[0] ?? (depth === 0 || required?.length ? 'object' : 'string')) {
    case 'object':
      return Object.fromEntries(
        (required ?? []).map((key) => [key, sampleOf(valueAt(schema, ['properties', key]), root, depth + 1)]),
      );
    case 'array':
      return Array.from({ length: Math.min(MAX_SIZE, Number(schema.minItems ?? 0)) }, (_, index) =>
        sampleOf(valueAt(schema, ['prefixItems', index]) ?? schema.items, root, depth + 1),
      );
    case 'integer':
    case 'number':
      return sampleNumber(schema);
    case 'boolean':
      return true;
    case 'null':
      return null;
    default:
      return sampleText(schema);
  }
}

function sampleNumber({ minimum, maximum, exclusiveMinimum, exclusiveMaximum, multipleOf }: Record<string, unknown>) {
  const low = Number(minimum ?? exclusiveMinimum ?? Number.NEGATIVE_INFINITY);
  const high = Number(maximum ?? exclusiveMaximum ?? Number.POSITIVE_INFINITY);
  const step = Number(multipleOf ?? 1);
  const fits = (value: number) =>
    value >= low && value <= high && value !== exclusiveMinimum && value !== exclusiveMaximum;
  const multiples = [1, Math.ceil(low / step), Math.floor(low / step) + 1, Math.ceil(high / step) - 1];
  return tidy(multiples.map((count) => count * step).find(fits) ?? (low + high) / 2);
}

function sampleText({ format, pattern, minLength = 0, maxLength = MAX_SIZE }: Record<string, unknown>): string {
  const text = BY_FORMAT[String(format)] ?? (typeof pattern === 'string' ? textMatching(pattern) : 'example');
  return text.padEnd(Math.min(MAX_SIZE, Number(minLength)), text.at(-1) ?? 'x').slice(0, Number(maxLength));
}

const ATOM = /(\[(?:\\.|[^\]\\])*\]|\\.|[^^$])(?:\{(\d+)(?:,\d*)?\}|([*?])|\+)?\??/g;

/** A string that matches a simple pattern, such as an id's: first alternatives, and the fewest repeats. */
function textMatching(pattern: string): string {
  const [flat = ''] = pattern
    .replace(/\((?:\?:)?([^()|]*)[^()]*\)([*?])?/g, (_, first, optional) => (optional ? '' : first))
    .split('|');
  const pieces = [...flat.matchAll(ATOM)].map(([, atom = '', count, optional]) => {
    const isClass = /^(\[.+\]|\\[dwsDWS]|\.)$/.test(atom);
    const character = isClass
      ? [...'a1A0_-. bcdefxyzBCDEFXYZ23456789'].find((one) => RegExp(atom).test(one))
      : atom.at(-1);
    return (character ?? '').repeat(optional ? 0 : Math.min(MAX_SIZE, Number(count ?? 1)));
  });
  return pieces.join('');
}
