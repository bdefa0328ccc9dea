import { constants, copyFileSync, lstatSync, mkdirSync, readlinkSync, renameSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import type { Env } from '../../core/run.ts';
import { createTempFolder, removeTree, type TempFolder } from '../temp-folder.ts';
import type { FixtureFolder } from './fixture.ts';
import { inSlices, stampOf, TICK_MS, walk } from './tree.ts';

/** A copy of a fixture folder, at `workspace` in a temporary folder. */
export interface Copy {
  temp: TempFolder;
  root: string;
  /** Each entry's stamp when it was known to equal the fixture's. */
  stamps: Map<string, string | undefined>;
}

/** Smaller folders are copied as quickly as they are checked. */
const WORTH_REUSING = 300;
const MAX_SPARES = 16;
const BIG_BYTES = 2 ** 20;
/** Without EXCL the new file is truncated first, which makes ext4 flush it and doubles the time. */
const COPY_MODE = constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE;

/** A pool of copies. A big one is used again, after all that its last trial touched has been put back. */
export class Copies {
  readonly #env: Env;
  #spares: { folder: FixtureFolder; copy: Copy }[] = [];
  #queue: Promise<unknown> = Promise.resolve();

  constructor(env: Env) {
    this.#env = env;
  }

  /** Big copies are queued, since a finished trial often frees one meanwhile. `signal` cancels the wait. */
  take(folder: FixtureFolder, signal: AbortSignal): Promise<Copy> {
    if (folder.entries.size < WORTH_REUSING) return this.#make(folder);
    const made = this.#queue.then(() => {
      signal.throwIfAborted();
      return this.#make(folder);
    });
    this.#queue = made.catch(() => {});
    return made;
  }

  async #make(folder: FixtureFolder): Promise<Copy> {
    const temp = createTempFolder(this.#env);
    const root = join(temp.path, 'workspace');
    const index = this.#spares.findIndex((spare) => spare.folder === folder);
    const spare = index < 0 ? undefined : this.#spares.splice(index, 1)[0]?.copy;
    try {
      // Under a new path, where nothing that the last trial left running can find it.
      if (spare) renameSync(spare.root, root);
      else mkdirSync(root);
      return { temp, root, stamps: await restore(root, folder, spare?.stamps) };
    } catch (error) {
      temp.remove();
      // What an earlier trial left in it must not fail this one.
      if (spare) return this.#make(folder);
      throw error;
    } finally {
      spare?.temp.remove();
    }
  }

  giveBack(folder: FixtureFolder, copy: Copy): void {
    const isIntact = lstatSync(copy.root, { throwIfNoEntry: false })?.isDirectory();
    if (!isIntact || folder.entries.size < WORTH_REUSING) copy.temp.remove();
    else if (this.#spares.push({ folder, copy }) > MAX_SPARES) this.#spares.shift()?.copy.temp.remove();
  }

  close(): void {
    for (const { copy } of this.#spares) copy.temp.remove();
    this.#spares = [];
  }
}

async function restore(root: string, folder: FixtureFolder, known?: Copy['stamps']): Promise<Copy['stamps']> {
  const stamps: Copy['stamps'] = new Map();
  await walk(root, (path, stats) => {
    const stamp = stampOf(stats);
    if (stamp !== undefined && stamp === known?.get(path)) stamps.set(path, stamp);
    else removeTree(join(root, path));
    return stamps.has(path);
  });
  const missing = [...folder.entries].filter(([path]) => !stamps.has(path));
  await inSlices(missing, ([path, kind]) => {
    const [from, to] = [`${folder.path}/${path}`, `${root}/${path}`];
    if (kind === 'folder') mkdirSync(to);
    else if (kind === 'link') symlinkSync(readlinkSync(from), to);
    else copyFileSync(from, to, COPY_MODE);
  });
  const stamp = (path: string) => {
    const stats = lstatSync(`${root}/${path}`);
    stamps.set(path, stampOf(stats));
    return stats.size;
  };
  // A second pass, since a file gets a stamp only once it is old enough. A file without one must be compared with
  // the fixture's byte by byte, so for a big file it is quicker to wait.
  const big: string[] = [];
  await inSlices(missing, ([path]) => stamp(path) > BIG_BYTES && !stamps.get(path) && big.push(path));
  if (big.length > 0) await setTimeout(2 * TICK_MS);
  big.forEach(stamp);
  return stamps;
}
