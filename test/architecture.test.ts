import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path/posix';
import { globSync } from 'tinyglobby';
import { expect, test } from 'vitest';
import { repoRoot } from './support/project.ts';

/** A folder imports only itself and the folders of earlier layers. */
const LAYERS = [
  ['base', 'stats'],
  ['core'],
  ['agent', 'providers'],
  ['sandbox', 'replay', 'graders', 'telemetry', 'store'],
  ['tools', 'suite', 'formats', 'harnesses'],
  ['analysis'],
  ['plan'],
  ['trial'],
  ['execution'],
  ['workflows'],
  ['reporters'],
  ['viewer'],
  ['cli', 'vitest', 'index.ts'],
];
const MOST_FILES_IN_A_FOLDER = 27;

const cwd = join(repoRoot, 'src');
const imports = new Map(
  globSync('**/*.{ts,tsx}', { cwd }).map((file) => {
    const found = readFileSync(join(cwd, file), 'utf8').matchAll(/(?:from |import ?\(?)'(\.[^']+\.tsx?)'/g);
    return [file, [...found].map((match) => join(dirname(file), match[1]))];
  }),
);
const folderOf = (file) => file.split('/')[0];
const layerOf = (file) => LAYERS.findIndex((layer) => layer.includes(folderOf(file)));
const workflowOf = (file) => /^workflows\/([^/]+)/.exec(file)?.[1];
const importsWhere = (isWrong) =>
  [...imports].flatMap(([file, targets]) =>
    targets.filter((target) => isWrong(file, target)).map((target) => `${file} -> ${target}`),
  );

test('each folder imports only the layers below it', () => {
  expect(imports.get('workflows/run/run.ts')).toContain('suite/load.ts');
  expect([...imports.keys()].filter((file) => layerOf(file) < 0)).toEqual([]);
  const wrong = importsWhere((file, target) => folderOf(file) !== folderOf(target) && layerOf(target) >= layerOf(file));
  expect(wrong).toEqual([]);
});

test('no workflow imports another', () => {
  const wrong = importsWhere(
    (file, target) => workflowOf(file) && workflowOf(target) && workflowOf(file) !== workflowOf(target),
  );
  expect(wrong).toEqual([]);
});

test('no folder is too full to read', () => {
  const sizes = new Map();
  for (const file of imports.keys()) sizes.set(dirname(file), (sizes.get(dirname(file)) ?? 0) + 1);
  expect([...sizes].filter(([, size]) => size > MOST_FILES_IN_A_FOLDER)).toEqual([]);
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
  expect([...imports.keys()].filter(isBare)).toEqual(['base/json/integers.ts']);
});

test('the loop and the graders draw no random numbers', () => {
  const files = [...imports.keys()].filter((file) => ['agent', 'graders'].includes(folderOf(file)));
  expect(files.filter((file) => readFileSync(join(cwd, file), 'utf8').includes('Math.random'))).toEqual([]);
});
