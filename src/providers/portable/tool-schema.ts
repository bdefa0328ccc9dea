// What a vendor is shown may be wider than a tool's own schema. Calls are checked against the tool's own.

import { canonicalJson, isRecord, type Json, type JsonObject, stringifyJson } from '../../base/json/json.ts';
import { listOf, objectOf, objectsOf, textOf } from '../fields.ts';

const HOLDS_SCHEMAS = [
  'items',
  'prefixItems',
  'additionalItems',
  'additionalProperties',
  'contains',
  'anyOf',
  'oneOf',
  'allOf',
  'not',
  'if',
  'then',
  'else',
];
const HOLDS_NAMED_SCHEMAS = ['properties', 'patternProperties', 'dependentSchemas', '$defs', 'definitions'];
const REFUSED_AT_ROOT = ['anyOf', 'oneOf', 'allOf', 'not', 'enum', '$ref'];

const portable = new WeakMap<JsonObject, JsonObject>();

/** A tool's schema in the form that Anthropic and OpenAI both take. */
export function portableSchema(schema: JsonObject): JsonObject {
  const result = portable.get(schema) ?? withPlainRoot(mapSchemas(schema, withCurrentArrays));
  portable.set(schema, result);
  return result;
}

/** Applies `change` to each schema within `schema`, and then to `schema` itself. */
export function mapSchemas(schema: JsonObject, change: (schema: JsonObject) => JsonObject): JsonObject {
  const inner = (value: Json): Json => {
    if (Array.isArray(value)) return value.map(inner);
    return isRecord(value) ? mapSchemas(objectOf(value), change) : value;
  };
  const members = Object.entries(schema).map(([key, value]) => {
    if (!HOLDS_NAMED_SCHEMAS.includes(key)) return [key, HOLDS_SCHEMAS.includes(key) ? inner(value) : value];
    return [key, Object.fromEntries(Object.entries(objectOf(value)).map(([name, one]) => [name, inner(one)]))];
  });
  return change(Object.fromEntries(members));
}

/** Vendors read draft 2020-12, where a tuple is `prefixItems`. OpenAI also demands `items` of every array. */
function withCurrentArrays(schema: JsonObject): JsonObject {
  const { items, additionalItems, ...rest } = schema;
  if (Array.isArray(items)) {
    const end: JsonObject = additionalItems === false ? { maxItems: items.length } : {};
    return { ...end, ...rest, prefixItems: items, items: objectOf(additionalItems) };
  }
  return items === undefined && [schema.type].flat().includes('array') ? { ...schema, items: {} } : schema;
}

/** One object with the properties of all the alternatives. The rule that joins them goes into its description. */
function withPlainRoot(root: JsonObject): JsonObject {
  const entries = Object.entries(root);
  const refused = entries.filter(([key]) => REFUSED_AT_ROOT.includes(key));
  if (refused.length === 0) return root;
  const { properties, required } = membersOf(root, root, []);
  const rule = `The arguments must also fit this JSON Schema: ${stringifyJson(Object.fromEntries(refused))}`;
  const names = [...new Set(properties.map(([name]) => name))];
  const schemaOf = (wanted: string): Json => {
    const all = properties.flatMap(([name, schema]) => (name === wanted ? [schema] : []));
    const [first = {}, ...others] = new Map(all.map((schema) => [canonicalJson(schema), schema])).values();
    return others.length > 0 ? { anyOf: [first, ...others] } : first;
  };
  return {
    ...Object.fromEntries(entries.filter(([key]) => !REFUSED_AT_ROOT.includes(key))),
    type: 'object',
    description: [textOf(root.description), rule].filter(Boolean).join('\n'),
    properties: Object.fromEntries(names.map((name) => [name, schemaOf(name)])),
    ...(required.length > 0 && { required: [...new Set(required)] }),
  };
}

interface Members {
  properties: [string, Json][];
  required: Json[];
}

/** Each property that an object of this schema may have, and those that it must have in every alternative. */
function membersOf(schema: JsonObject, root: JsonObject, within: JsonObject[]): Members {
  if (within.includes(schema)) return { properties: [], required: [] };
  const read = (inner: JsonObject) => membersOf(inner, root, [...within, schema]);
  const always = [...objectsOf(schema.allOf), ...(schema.$ref ? [targetOf(textOf(schema.$ref), root)] : [])].map(read);
  const choices = [schema.anyOf, schema.oneOf].map((list) => objectsOf(list).map(read));
  const inEvery = (choice: Members[]) =>
    choice[0]?.required.filter((name) => choice.every(({ required }) => required.includes(name))) ?? [];
  return {
    properties: [
      ...Object.entries(objectOf(schema.properties)),
      ...[...always, ...choices.flat()].flatMap(({ properties }) => properties),
    ],
    required: [...listOf(schema.required), ...always.flatMap(({ required }) => required), ...choices.flatMap(inEvery)],
  };
}

function targetOf(reference: string, root: JsonObject): JsonObject {
  const [, ...keys] = reference.split('/');
  return keys.reduce((schema, key) => objectOf(schema[key]), root);
}
