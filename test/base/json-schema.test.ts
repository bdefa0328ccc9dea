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
  expect(schemaMismatch(draft4, 1)).toMatch(/or equal to 1/);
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
