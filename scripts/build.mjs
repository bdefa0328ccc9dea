import { createHash } from 'node:crypto';
import { chmodSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { globSync } from 'tinyglobby';
import { buildViewer } from './build-viewer.mjs';
import { licenceNotices } from './licence-notices.mjs';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
mkdirSync('dist', { recursive: true });
for (const stale of globSync('dist/*.{js,cjs,map}')) rmSync(stale);

const { dependencies, peerDependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
const listed = Object.keys({ ...dependencies, ...peerDependencies });

const common = {
  bundle: true,
  platform: 'node',
  target: 'node20',
  mainFields: ['module', 'main'],
  // Its ES module loads a second picomatch at run time.
  alias: { fdir: createRequire(import.meta.url).resolve('fdir') },
  minifyWhitespace: true,
  minifySyntax: true,
  // What package.json lists is loaded from node_modules, where `npm audit` and `overrides` reach it.
  external: listed,
  sourcemap: true,
  // Names and lines are enough for a stack trace, and the sources would double the package.
  sourcesContent: false,
  metafile: true,
  logLevel: 'warning',
};

/** One script, which src/cli/launch.ts runs from a code cache. What the source imports lazily is still evaluated lazily. */
async function buildCommand() {
  const { outputFiles, metafile } = await build({
    ...common,
    entryPoints: ['src/cli/main.ts'],
    format: 'cjs',
    outfile: 'dist/command.cjs',
    write: false,
    // Every start checks a suite, and zod's hundred files take a third as long to load as a small run takes in all.
    external: listed.filter((name) => name !== 'zod'),
    // Short lines keep the escapes below from shifting the source map's columns far.
    lineLimit: 200,
    // A script that comes from a code cache cannot use import().
    supported: { 'dynamic-import': false },
    define: { 'import.meta.url': 'bundleUrl' },
    banner: { js: "'use strict';const bundleUrl=require('node:url').pathToFileURL(__filename).href;" },
  });
  // esbuild leaves regular expressions as they are, and one wide character doubles the source in memory.
  const escapeUnit = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  const [map, script] = outputFiles;
  const source = script.text.replace(/[\u0080-\uffff]/g, escapeUnit);
  const hash = createHash('sha256').update(source).digest('hex').slice(0, 12);
  writeFileSync(script.path, source);
  writeFileSync(map.path, map.contents);
  for (const stale of globSync(['dist/*.cache', `!dist/*.${hash}.*`])) rmSync(stale);
  await build({
    ...common,
    entryPoints: ['src/cli/launch.ts'],
    outfile: 'dist/cli.cjs',
    format: 'cjs',
    define: { BUNDLE_HASH: JSON.stringify(hash) },
  });
  chmodSync('dist/cli.cjs', 0o755);
  return { metafile };
}

/** Every output sits directly in dist/, so any chunk finds a worker or an asset beside itself. */
function buildLibrary() {
  return build({
    ...common,
    entryPoints: ['src/index.ts', { in: 'src/vitest/index.ts', out: 'vitest' }, ...globSync('src/**/*-worker.ts')],
    entryNames: '[name]',
    outdir: 'dist',
    format: 'esm',
    splitting: true,
    // Bundled CommonJS libraries require Node's built-in modules.
    banner: {
      js: "import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);",
    },
  });
}

const [command, library, viewer] = await Promise.all([buildCommand(), buildLibrary(), buildViewer()]);
const metafiles = { command: command.metafile, library: library.metafile, viewer: viewer.metafile };
writeFileSync('dist/THIRD-PARTY-NOTICES.txt', licenceNotices(Object.values(metafiles)));
// For test/packaging.test.ts. It is not published.
writeFileSync('dist/metafiles.json', JSON.stringify(metafiles));
