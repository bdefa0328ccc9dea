import { type Dirent, existsSync, readdirSync, realpathSync } from 'node:fs';
import { basename, join, sep } from 'node:path';
import { codeHash, LINK_TARGET } from '../core/code-hash.ts';

/** A symbolic link in the project, as a recording names it, and the real path that it leads to. */
export interface ProjectLink {
  name: string;
  hash: string;
  target: string;
}

/** Loaders tell only real paths, so the links by which an import may have reached a file are looked for. */
export function linksUnder(folder: string): ProjectLink[] {
  const isPackages = basename(folder) === 'node_modules' || folder.includes(`${sep}node_modules${sep}@`);
  return entriesOf(folder).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.name.startsWith('.')) return [];
    if (entry.isDirectory()) return !isPackages || entry.name.startsWith('@') ? linksUnder(path) : [];
    if (!entry.isSymbolicLink() || !existsSync(path)) return [];
    const name = path + LINK_TARGET;
    return { name, hash: codeHash(name) ?? '', target: realpathSync(path) };
  });
}

export function leadsTo({ target }: ProjectLink, file: string): boolean {
  return file === target || file.startsWith(target + sep);
}

function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}
