import { existsSync, readdirSync } from 'node:fs';
import { Session } from 'node:inspector';
import { createRequire } from 'node:module';
import { dirname, isAbsolute, join, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { codeHash, ENTRY_POINTS } from '../core/code-hash.ts';

const OWN_FOLDER = dirname(fileURLToPath(import.meta.url)) + sep;

/**
 * Reports each of the user's files that this worker loads, however and whenever it is imported. The engine names every
 * script that it compiles. JSON is no script, so call the returned function to look for that.
 */
export function watchLoadedFiles(report: (path: string, hash: string) => void): () => void {
  const seen = new Set<string>();

  function note(path: string): void {
    if (seen.has(path)) return;
    seen.add(path);
    const hash = codeHash(path);
    if (hash) report(path, hash);
  }

  function noteModule(name: string): void {
    if (seen.has(name)) return;
    const path = name.startsWith('file:') ? fileURLToPath(name) : name;
    // Paths are real ones, so a linked workspace package is outside node_modules.
    if (isAbsolute(path) && !path.startsWith(OWN_FOLDER) && !path.split(sep).includes('node_modules')) {
      for (const file of [path, ...settingsOf(path)]) note(file);
    }
    seen.add(name);
  }

  const session = new Session();
  session.connect();
  session.on('Debugger.scriptParsed', ({ params }) => noteModule(params.url));
  session.on('Debugger.scriptFailedToParse', ({ params }) => noteModule(params.url));
  session.post('Debugger.enable');
  session.post('Debugger.setSkipAllPauses', { skip: true });
  const { cache } = createRequire(import.meta.url);
  return () => {
    for (const path of Object.keys(cache)) noteModule(path);
  };
}

/** What can point an import at another file though no module has changed. */
function settingsOf(file: string): string[] {
  const packageFolder = folderWith('package.json', file);
  const configFolder = /\.[cm]?tsx?$/.test(file) && folderWith('tsconfig.json', file);
  const configs = configFolder ? readdirSync(configFolder).filter((name) => /^tsconfig.*\.json$/.test(name)) : [];
  return [
    ...(packageFolder ? [join(packageFolder, `package.json${ENTRY_POINTS}`)] : []),
    ...configs.map((name) => join(configFolder || '', name)),
  ];
}

/** The nearest one above `path`. What lies outside the repository would not move with it. */
function folderWith(name: string, path: string): string | undefined {
  const folder = dirname(path);
  if (existsSync(join(folder, name))) return folder;
  return folder === path || existsSync(join(folder, '.git')) ? undefined : folderWith(name, folder);
}
