import { expect, test } from 'vitest';
import { jsonSchemaProblem, schemaMismatch } from '../../src/base/json/schema.ts';

const order = {
  type: 'object',
  properties: {
    id: { $ref: '#/$defs/id' },
    'unit price': { type: 'number', exclusiveMinimum: 0 },
    lines: { type: 'array', items: { enum: ['a', 'b'] } },
    note: { anyOf: [{ type: 'string' }, { type: 'null' }] },
  },
  required: ['id'],
  additionalProperties: false,
  $defs: { id: { type: 'string', pattern: '^A-' } },
};

test.each([
  [{ id: 'A-1' }, undefined],
  [[], 'the value must be of type object, not []'],
  [{ ID: 1 }, '`id` is required; `ID` is not allowed'],
  [{ id: 'B' }, '`id` must match the pattern "^A-", not "B"'],
  [
    { id: 'A-1', 'unit price': 0, lines: ['a', 'c'] },
    '`unit price` must be above 0, not 0; `lines[1]` must be one of ["a","b"], not "c"',
  ],
  [
    { id: 'A-1', note: 1, more: 1 },
    '`note` fits none of its options (`note` must be of type string, not 1, or `note` must be of type null, not 1); `more` is not allowed',
  ],
])('a mismatch names each place and what it takes: %j', (value, reason) => {
  expect(schemaMismatch(order, value)).toBe(reason);
});

test('the draft named by $schema decides', () => {
  const draft4 = { $schema: 'http://json-schema.org/draft-04/schema#', minimum: 1, exclusiveMinimum: true };
  expect(jsonSchemaProblem(draft4)).toBeUndefined();
  expect(schemaMismatch(draft4, 1)).toBe('the value must be above 1, not 1');
  const beside = { properties: { a: { $ref: '#/definitions/n', minimum: 5 } }, definitions: { n: { type: 'number' } } };
  expect(schemaMismatch(beside, { a: 1 })).toBe('`a` must be at least 5, not 1');
  expect(schemaMismatch({ ...beside, $schema: 'http://json-schema.org/draft-07/schema' }, { a: 1 })).toBeUndefined();
});

test.each([
  [{ type: 'strng' }, '`type` must be one or a list of'],
  [{ properties: { a: 'string' } }, '`properties` must be a map of names to schemas'],
  [{ properties: { a: { required: true } } }, '`properties.a.required` must be a list'],
  [{ type: 'object', requird: ['a'] }, 'did you mean `required`'],
  [{ id: { type: 'string' } }, 'belongs under `properties`'],
  [{ anyOf: [{ pattern: '(' }] }, '`anyOf[0].pattern` is no valid pattern'],
  [{ items: { $ref: '#/$defs/gone' } }, 'not in this schema'],
  [{ $ref: '#/%24defs/a', $defs: { a: {} } }, 'not in this schema'],
  [{ allOf: [{ $ref: '#' }] }, 'leads back to itself'],
  [{ $schema: 'draft-99' }, 'must name draft'],
])('a malformed schema is caught: %j', (schema, problem) => {
  expect(jsonSchemaProblem(schema)).toContain(problem);
});

test('sound schemas are taken, with recursion and annotations', () => {
  const tree = {
    properties: { type: { type: 'string' }, children: { items: { $ref: '#' } } },
    nullable: true,
    example: 1,
  };
  expect([order, tree, true, false, {}].map(jsonSchemaProblem).filter(Boolean)).toEqual([]);
});

test('a reference is resolved from the nearest $id, by pointer or by anchor', () => {
  const inner = { $id: 'inner', items: { $ref: '#/$defs/n' }, $defs: { n: { $anchor: 'n', minimum: 3 } } };
  const schema = { $id: 'https://example.com/outer', properties: { a: inner, b: { $ref: 'inner#n' } } };
  expect(jsonSchemaProblem(schema)).toBeUndefined();
  expect(schemaMismatch(schema, { a: [1], b: 2 })).toBe(
    '`a[0]` must be at least 3, not 1; `b` must be at least 3, not 2',
  );
});

test('a forbidden key is told under the option that forbids it, and a failed one is not also called forbidden', () => {
  const options = { anyOf: [{ additionalProperties: false }, { required: ['x', 'y'] }] };
  expect(schemaMismatch(options, { a: 1 })).toBe(
    'the value fits none of its options (`a` is not allowed, or `x` is required, or `y` is required)',
  );
  const closed = { properties: { a: { type: 'string' } }, unevaluatedProperties: false };
  expect(schemaMismatch(closed, { a: 1, b: 1 })).toBe('`a` must be of type string, not 1; `b` is not allowed');
});

test.each(['#/$defs/Page[a b]', '#/$defs/P%61ge%5ba%20b%5D'])('the reference %s is found', ($ref) => {
  const schema = { $ref, $defs: { 'Page[a b]': { minimum: 3 } } };
  expect(jsonSchemaProblem(schema)).toBeUndefined();
  expect(schemaMismatch(schema, 1)).toBe('the value must be at least 3, not 1');
});
