import { existsSync, realpathSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { ConfigError } from '../base/error.ts';
import { REPORTS_DIR, RUN_FILES } from '../store/layout.ts';
import { locateRun, newestFirst, readManifest } from '../store/locate.ts';
import type { RunCard } from './api.ts';

/** The only runs that the viewer will read. */
export interface Catalog {
  /** The runs that the command named, in its order. */
  readonly named: readonly string[];
  cards(): RunCard[];
  folderOf(name: string): string;
}

/** With `withReports`, whatever is under `reports/` at the time of asking is listed beside the named runs. */
export function createCatalog(cwd: string, refs: readonly string[], withReports: boolean): Catalog {
  const folders = new Map<string, string>();
  const namesByPath = new Map<string, string>();
  const realPath = (...parts: string[]) => realpathSync(resolve(cwd, ...parts));

  function admit(folder: string): string {
    const path = realPath(folder);
    let name = namesByPath.get(path);
    if (name !== undefined) return name;
    name = basename(path);
    for (let copy = 2; folders.has(name); copy++) name = `${basename(path)}-${copy}`;
    folders.set(name, folder);
    namesByPath.set(path, name);
    return name;
  }

  // A symbolic link in a downloaded artifact could lead anywhere.
  const liesIn = (parent: string, path: string) => dirname(realPath(path)) === realPath(parent);
  const discover = () => (withReports ? newestFirst(cwd).filter((run) => liesIn(REPORTS_DIR, run)) : []).map(admit);

  function folderOf(name: string): string {
    if (!folders.has(name)) discover();
    const folder = folders.get(name);
    if (folder === undefined) throw new ConfigError(`There is no run named ${name}.`);
    const files = Object.values(RUN_FILES).map((file) => join(folder, file));
    const link = files.find((file) => existsSync(resolve(cwd, file)) && !liesIn(folder, file));
    if (link) throw new ConfigError(`${link} is a link out of its run, which the viewer does not follow.`);
    return folder;
  }

  function cardOf(name: string): RunCard {
    try {
      const { id, fork, date, mode, git_commit, suites } = readManifest(folderOf(name), cwd);
      return { name, id, fork, date, mode, git_commit, suites: suites.map((suite) => suite.name) };
    } catch (error) {
      // It stays in the list, where its overview says what is wrong.
      if (error instanceof ConfigError) return { name, suites: [] };
      throw error;
    }
  }

  const named = [...new Set(refs.map((ref) => admit(locateRun(ref, cwd))))];
  for (const name of named) readManifest(folderOf(name), cwd);
  const startOf = ({ date }: RunCard) => (date ? Date.parse(date) : 0);
  const cards = () => [...new Set([...discover(), ...named])].map(cardOf).sort((a, b) => startOf(b) - startOf(a));
  return { named, cards, folderOf };
}
