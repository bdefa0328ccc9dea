import { createHash } from 'node:crypto';
import { chmodSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { globSync } from 'tinyglobby';
import { buildViewer } from './build-viewer.mjs';
import { licenceNotices } from './licence-notices.mjs';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
mkdirSync('dist', { recursive: true });
for (const stale of globSync('dist/*.js')) rmSync(stale);

const common = {
  bundle: true,
  platform: 'node',
  target: 'node20',
  mainFields: ['module', 'main'],
  // Its ES module loads a second picomatch at run time.
  alias: { fdir: createRequire(import.meta.url).resolve('fdir') },
  minifyWhitespace: true,
  minifySyntax: true,
  // These find files of their own at run time, which a bundle would hide.
  // BullMQ, ioredis and Vitest are optional peers.
  external: ['jiti', '@anthropic-ai/sandbox-runtime', 'bullmq', 'ioredis', 'vitest'],
  metafile: true,
  logLevel: 'warning',
};

/** Most runs need none of these, and reading them with the command would add a seventh to a small run's time. */
const LARGE_LIBRARIES = {
  undici: 'undici',
  '@pydantic/genai-prices': 'prices',
  '@modelcontextprotocol/client': 'mcp-client',
  '@modelcontextprotocol/server': 'mcp-server',
};

const keepLargeLibrariesApart = {
  name: 'large libraries',
  setup: (esbuild) =>
    esbuild.onResolve({ filter: new RegExp(`^(${Object.keys(LARGE_LIBRARIES).join('|')})$`) }, ({ path }) => ({
      path: `./${LARGE_LIBRARIES[path]}.cjs`,
      external: true,
    })),
};

function buildLargeLibraries() {
  const entryPoints = Object.entries(LARGE_LIBRARIES).map(([library, out]) => ({ in: library, out }));
  return build({ ...common, entryPoints, outdir: 'dist', format: 'cjs', outExtension: { '.js': '.cjs' } });
}

/** One script, which src/cli/launch.ts runs from a code cache. What the source imports lazily is still evaluated lazily. */
async function buildCommand() {
  const { outputFiles, metafile } = await build({
    ...common,
    entryPoints: ['src/cli/main.ts'],
    format: 'cjs',
    write: false,
    plugins: [keepLargeLibrariesApart],
    // A script that comes from a code cache cannot use import().
    supported: { 'dynamic-import': false },
    define: { 'import.meta.url': 'bundleUrl' },
    banner: { js: "(function(require,bundleUrl){'use strict';" },
    footer: { js: '})' },
  });
  // esbuild leaves regular expressions as they are, and one wide character doubles the source in memory.
  const escapeUnit = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  const source = outputFiles[0].text.replace(/[\u0080-\uffff]/g, escapeUnit);
  const hash = createHash('sha256').update(source).digest('hex').slice(0, 12);
  writeFileSync('dist/command.cjs', source);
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

const builds = await Promise.all([buildCommand(), buildLargeLibraries(), buildLibrary(), buildViewer()]);
writeFileSync('dist/THIRD-PARTY-NOTICES.txt', licenceNotices(builds.map(({ metafile }) => metafile)));
