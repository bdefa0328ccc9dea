import { Session } from 'node:inspector';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { codeHash } from '../../core/code-hash.ts';
import { isUsersFile, settingsOf } from './own-files.ts';
import { watchReadFiles } from './read-files.ts';

/**
 * Reports each of the user's files that this worker loads, however and whenever it is imported. V8 reports every
 * script that it compiles. JSON is not compiled, so call the returned function to look for that.
 */
export function watchLoadedFiles(project: string, report: (path: string, hash: string) => void): () => void {
  const seen = new Set<string>();
  const modules = new Set<string>();

  function note(path: string): void {
    if (seen.has(path)) return;
    seen.add(path);
    const hash = codeHash(path);
    if (hash) report(path, hash);
  }

  function noteModule(name: string): void {
    if (modules.has(name)) return;
    const path = name.startsWith('file:') ? fileURLToPath(name) : name;
    if (isUsersFile(path)) for (const file of [path, ...settingsOf(path)]) note(file);
    modules.add(name);
  }

  watchReadFiles(project, note);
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
