import { existsSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, isAbsolute, join } from 'node:path';
import type { Env } from '../core/run.ts';
import { tempRoot } from './temp-folder.ts';

/** Where people keep their files, and where other trials keep theirs. */
const PRIVATE = ['/home', '/root', '/Users', '/tmp', '/var/tmp', '/run/user', '/run/secrets', '/mnt', '/media'];

/** The machine that the sandbox guards. */
export interface Machine {
  /** The project, which holds the expected answers and often a file of keys. */
  cwd: string;
  env: Env;
}

export function realPaths(paths: readonly (string | undefined)[]): string[] {
  return [...new Set(paths.flatMap((path) => (path && existsSync(path) ? [realpathSync(path)] : [])))];
}

function isWithin(path: string, folders: readonly string[]): boolean {
  return folders.some((folder) => `${path}/`.startsWith(`${folder}/`));
}

export function hiddenFolders({ cwd, env }: Machine): string[] {
  const folders = realPaths([...PRIVATE, env.HOME, homedir(), cwd, tempRoot(env)]).filter((path) => path !== '/');
  return folders.filter((folder) => !isWithin(dirname(folder), folders));
}

/** A version manager puts Node in the home folder, and most workspaces are of no use without it. */
export function nodeFolders(): string[] {
  const bin = dirname(process.execPath);
  // Conda's Node needs shared libraries. Any other prefix may be the user's own, such as ~/.local.
  const needed = existsSync(join(bin, '../conda-meta')) ? ['.'] : ['node_modules/npm', 'node_modules/corepack'];
  const libraries = needed.map((name) => join(bin, '../lib', name));
  return realPaths([bin.endsWith('/bin') ? bin : process.execPath, ...libraries]);
}

/** The user's PATH without the folders that cannot be seen from inside. */
export function visiblePath(machine: Machine, readable: readonly string[]): string {
  const hidden = hiddenFolders(machine);
  const shown = realPaths([...readable, ...nodeFolders()]);
  const isVisible = (folder: string) =>
    realPaths([folder]).some((real) => !isWithin(real, hidden) || isWithin(real, shown));
  const folders = (machine.env.PATH ?? '').split(delimiter).filter((folder) => isAbsolute(folder) && isVisible(folder));
  return [...new Set([...folders, dirname(process.execPath), '/usr/bin', '/bin'])].join(delimiter);
}
