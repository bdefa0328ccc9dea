import { isUtf8 } from 'node:buffer';
import { lstatSync, readdirSync, readFileSync, readlinkSync, type Stats } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import type { FileContent } from '../../core/tool.ts';

/** Folders are entries too, so that an empty one is not lost. Their paths end in a slash. */
export const FOLDER: FileContent = { text: '' };

export function isFolder(path: string): boolean {
  return path.endsWith('/');
}

/** `a/` and `a/b/` for `a/b/c` and for `a/b/c/`. */
export function foldersAbove(path: string): string[] {
  return [...path.slice(0, -1).matchAll(/\//g)].map(({ index }) => path.slice(0, index + 1));
}

const SLICE_MS = 10;

/** Synchronous file calls are several times quicker than promised ones. The pauses let other trials go on. */
export async function inSlices<T>(items: Iterable<T>, work: (item: T) => void): Promise<void> {
  let pauseAt = performance.now() + SLICE_MS;
  for (const item of items) {
    work(item);
    if (performance.now() < pauseAt) continue;
    await setImmediate();
    pauseAt = performance.now() + SLICE_MS;
  }
}

/** Visits all under `root`, each folder before what it holds, and follows no link. `false` keeps it out of a folder. */
export function walk(root: string, visit: (path: string, stats: Stats) => boolean | undefined): Promise<void> {
  const folders = [''];
  return inSlices(folders, (folder) => {
    for (const name of readdirSync(`${root}/${folder}`).sort()) {
      const stats = lstatSync(`${root}/${folder}${name}`, { throwIfNoEntry: false });
      // Such a name cannot be recorded, and passing over it would hide a change.
      if (!stats && name.includes('\uFFFD')) throw new Error(`the name of ${folder}${name} is not UTF-8`);
      if (!stats) continue;
      const path = `${folder}${name}${stats.isDirectory() ? '/' : ''}`;
      if (visit(path, stats) !== false && stats.isDirectory()) folders.push(path);
    }
  });
}

/** Pipes, sockets and devices have no content to keep, and reading one may never end. */
export function hasContent(stats: Stats): boolean {
  return stats.isFile() || stats.isDirectory() || stats.isSymbolicLink();
}

export function textOf(bytes: Buffer): string | undefined {
  return isUtf8(bytes) && !bytes.includes(0) ? bytes.toString() : undefined;
}

export function isExecutable(stats: Stats): boolean {
  return (stats.mode & 0o100) !== 0;
}

export function readContent(file: string, stats = lstatSync(file)): FileContent {
  if (stats.isDirectory()) return FOLDER;
  if (stats.isSymbolicLink()) return { link: readlinkSync(file) };
  const bytes = readFileSync(file);
  const text = textOf(bytes);
  const content = text === undefined ? { base64: bytes.toString('base64') } : { text };
  return isExecutable(stats) ? { ...content, executable: true } : content;
}

/** A file's times move in ticks, so one written this recently can be written again without showing it. */
export const TICK_MS = 20;

/** Equal stamps mean that nothing touched the entry: no program can set the change time. Undefined when in doubt. */
export function stampOf(stats: Stats): string | undefined {
  if (stats.isDirectory()) return String(stats.mode);
  return stats.ctimeMs < Date.now() - TICK_MS ? `${stats.ino} ${stats.size} ${stats.ctimeMs}` : undefined;
}
