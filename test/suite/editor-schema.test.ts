import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { globSync } from 'tinyglobby';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { jsonSchemaProblem, schemaMismatch } from '../../src/base/json/schema.ts';
import { editorSchemas } from '../../src/suite/editor-schema.ts';
import { repoRoot } from '../support/project.ts';

const read = (file) => readFileSync(join(repoRoot, file), 'utf8');
const schemas = editorSchemas();

test.each(Object.keys(schemas))('schema/%s is sound and current (node scripts/write-schema.mjs)', (name) => {
  expect(jsonSchemaProblem(schemas[name])).toBeUndefined();
  expect(JSON.parse(read(`schema/${name}`))).toEqual(schemas[name]);
});

test('editors accept real suites, placeholders included, and flag a misspelt key', () => {
  const written = `agent: { model: "{{model}}", policy: { tools: { look: allow } } }
tasks:
  - { id: "{{n}}", dataset: d.csv, prompt: Hi, trials: "{{n}}", expect: [{ not: { number: "{{total}}" } }] }`;
  const examples = globSync('evals/**/*.yaml', { cwd: repoRoot }).map(read);
  for (const suite of [written, ...examples].map((text) => parse(text, { merge: true })).filter(({ tasks }) => tasks)) {
    expect(schemaMismatch(schemas['suite.json'], suite)).toBeUndefined();
  }
  expect(schemaMismatch(schemas['suite.json'], parse(written.replace('trials', 'trails')))).toContain('trails');
  expect(
    schemaMismatch(schemas['suite.json'], parse(written.replace('trials: "{{n}}"', 'trials: many'))),
  ).toBeDefined();
});
