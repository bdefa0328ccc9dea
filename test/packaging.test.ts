import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { isBuiltin, SourceMap } from 'node:module';
import { join } from 'node:path';
import { globSync } from 'tinyglobby';
import { expect, test } from 'vitest';
import { cliPath, project, repoRoot } from './support/project.ts';

const read = (file) => readFileSync(join(repoRoot, file), 'utf8');
const { dependencies, peerDependencies } = JSON.parse(read('package.json'));
const { command, library } = JSON.parse(read('dist/metafiles.json'));
const listed = Object.keys({ ...dependencies, ...peerDependencies });

const packageOf = (path) => /^(@[^/]+\/)?[^/]+/.exec(path.split('node_modules/').at(-1))[0];
const unique = (names) => [...new Set(names)].sort();

/** The source files with code in a build's outputs. */
const inputsOf = ({ outputs }) =>
  Object.values(outputs).flatMap(({ inputs }) => Object.keys(inputs).filter((file) => inputs[file].bytesInOutput > 0));
const bundledFiles = (build) => inputsOf(build).filter((file) => file.includes('node_modules/'));

test('no listed package is bundled, except zod in the command', () => {
  const both = (build) => unique(bundledFiles(build).map(packageOf)).filter((name) => listed.includes(name));
  expect(both(library)).toEqual([]);
  expect(both(command)).toEqual(['zod']);
});

test('every package that is loaded is listed, and every listed one is loaded', () => {
  const imported = [command, library]
    .flatMap(({ outputs }) => Object.values(outputs).flatMap(({ imports }) => imports))
    .filter(({ external, path }) => external && !isBuiltin(path))
    .map(({ path }) => packageOf(path));
  // The bundler does not see what `createRequire` loads: these are the packages whose types such files import.
  const required = inputsOf(command)
    .filter((file) => file.startsWith('src/') && read(file).includes('createRequire(import.meta.url)('))
    .flatMap((file) => [...read(file).matchAll(/^import type .* from '([^.][^']*)'/gm)])
    .flatMap(([, path]) => (isBuiltin(path) ? [] : packageOf(path)));
  expect(unique([...imported, ...required])).toEqual(unique(listed));
});

test('no bundled package can open a connection', () => {
  const network = /^(node:)?(net|tls|dgram|dns|https?|http2)$/;
  const opening = [command, library].flatMap((build) =>
    bundledFiles(build).filter(
      (file) =>
        build.inputs[file].imports.some(({ path }) => network.test(path)) ||
        /\b(fetch|WebSocket|XMLHttpRequest)\(/.test(read(file).replace(/^\s*(\/\/|\/?\*).*/gm, '')),
    ),
  );
  expect(opening).toEqual([]);
});

test('every script has a source map that leads to its source', () => {
  const scripts = globSync(['dist/*.{js,cjs}', '!dist/viewer.js'], { cwd: repoRoot });
  for (const file of scripts) expect(JSON.parse(read(`${file}.map`)).version).toBe(3);
  const lines = read('dist/command.cjs').split('\n');
  const marker = '"holds several YAML';
  const line = lines.findIndex((text) => text.includes(marker));
  const map = new SourceMap(JSON.parse(read('dist/command.cjs.map')));
  const { originalSource, originalLine } = map.findEntry(line, lines[line].indexOf(marker));
  expect(read(join('dist', originalSource)).split('\n')[originalLine]).toContain('holds several YAML');
});

test('a stub run loads no installed package but the parsers of YAML and globs', () => {
  const { dir } = project({
    'evals/a.yaml': { tasks: [{ id: 'a', prompt: 'Hi', script: [{ say: 'Hello' }], expect: [{ contains: 'Hello' }] }] },
    'loaded.cjs': "process.on('exit', () => console.error(JSON.stringify(Object.keys(require.cache))));",
  });
  const { status, stderr } = spawnSync(process.execPath, ['-r', './loaded.cjs', cliPath, 'run'], { cwd: dir, env: {} });
  expect(status).toBe(0);
  const files = JSON.parse(String(stderr).trim().split('\n').at(-1));
  expect(unique(files.filter((file) => file.includes('node_modules/')).map(packageOf))).toEqual([
    'js-yaml',
    'picomatch',
  ]);
});
