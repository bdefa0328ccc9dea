import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path/posix';
import { globSync } from 'tinyglobby';
import { expect, test } from 'vitest';
import { repoRoot } from './support/project.ts';

const BELOW_RUNNER = [
  'core',
  'stats',
  'agent',
  'models',
  'tools',
  'replay',
  'graders',
  'telemetry',
  'suite',
  'results',
  'importers',
  'external',
];
const MAY_IMPORT = {
  core: [],
  stats: [],
  agent: ['core'],
  models: ['core'],
  tools: ['core'],
  replay: ['core'],
  graders: ['core'],
  telemetry: ['core'],
  suite: ['core', 'agent', 'graders'],
  results: ['core', 'stats'],
  importers: ['core', 'models'],
  external: ['core', 'agent', 'models'],
  reporters: ['core', 'results'],
  viewer: ['core', 'results'],
  runner: BELOW_RUNNER,
  audit: ['runner', ...BELOW_RUNNER],
};

const cwd = join(repoRoot, 'src');
const imports = new Map(
  globSync('**/*.{ts,tsx}', { cwd }).map((file) => {
    const found = readFileSync(join(cwd, file), 'utf8').matchAll(/(?:from |import ?\(?)'(\.[^']+\.tsx?)'/g);
    return [file, [...found].map((match) => join(dirname(file), match[1]))];
  }),
);
const folderOf = (file) => file.split('/')[0];

test('each folder imports only what lies below it', () => {
  expect(imports.get('runner/run.ts')).toContain('suite/load.ts');
  const breaches = [...imports]
    .filter(([file]) => file.includes('/') && folderOf(file) !== 'cli')
    .flatMap(([file, targets]) =>
      targets
        .filter((target) => ![folderOf(file), ...(MAY_IMPORT[folderOf(file)] ?? [])].includes(folderOf(target)))
        .map((target) => `${file} -> ${target}`),
    );
  expect(breaches).toEqual([]);
});

test('there is no import cycle', () => {
  const cleared = new Set();
  const cycles = [];
  function visit(file, path) {
    if (path.includes(file)) cycles.push([...path.slice(path.indexOf(file)), file].join(' -> '));
    else if (!cleared.has(file)) {
      for (const target of imports.get(file) ?? []) visit(target, [...path, file]);
      cleared.add(file);
    }
  }
  for (const file of imports.keys()) visit(file, []);
  expect(cycles).toEqual([]);
});

test('JSON is written through `stringifyJson`, since `JSON.stringify` throws on a long integer', () => {
  const isBare = (file) => /(?<!`)\b(JSON\.stringify|Response\.json)\b/.test(readFileSync(join(cwd, file), 'utf8'));
  expect([...imports.keys()].filter(isBare)).toEqual(['core/json-integers.ts']);
});

test('the loop and the graders draw no random numbers', () => {
  const files = [...imports.keys()].filter((file) => ['agent', 'graders'].includes(folderOf(file)));
  expect(files.filter((file) => readFileSync(join(cwd, file), 'utf8').includes('Math.random'))).toEqual([]);
});
