import { chmodSync, lstatSync, mkdirSync, type Stats } from 'node:fs';
import { join } from 'node:path';
import { HarnessError } from '../../base/error.ts';
import { firstDifference, stringifyJson } from '../../base/json/json.ts';
import type { FileChange, FileContent } from '../../core/tool.ts';
import type { Copy } from './copy.ts';
import type { Fixture } from './fixture.ts';
import { foldersAbove, hasContent, isFolder, readContent, stampOf, walk } from './tree.ts';

const MAX_CHANGED_MB = 32;

/** Finds what has changed in a copy. It reads only the files whose stamps (see `tree.ts`) have changed. */
export class ChangeLog {
  readonly #fixture: Fixture;
  readonly #root: string;
  readonly #stamps: Map<string, string | undefined>;
  readonly #changes = new Map<string, FileChange>();
  #size = 0;

  constructor(fixture: Fixture, { root, stamps }: Copy) {
    this.#fixture = fixture;
    this.#root = root;
    this.#stamps = new Map([...fixture.hashes.keys()].map((path) => [path, stamps.get(path)]));
  }

  /** All changes from the fixture, as of the last scan. */
  get total(): FileChange[] {
    return tidy([...this.#changes.values()]);
  }

  /** What has changed since the last scan. */
  async scan(): Promise<FileChange[]> {
    const found: FileChange[] = [];
    const gone = new Set(this.#stamps.keys());
    mkdirSync(this.#root, { recursive: true });
    this.#unlock('', lstatSync(this.#root));
    await walk(this.#root, (path, stats) => {
      if (!hasContent(stats) || this.#fixture.folder.isIgnored(path)) return false;
      gone.delete(path);
      this.#look(path, stats, found);
      return true;
    });
    for (const path of gone) {
      this.#stamps.delete(path);
      this.#note(path, null, found);
    }
    return tidy(found);
  }

  /** As `scan`, for one file that is known to have been written. */
  scanFile(file: string): FileChange[] {
    const found: FileChange[] = [];
    for (const path of [...foldersAbove(file), file]) {
      if (!this.#fixture.folder.isIgnored(path)) this.#look(path, lstatSync(join(this.#root, path)), found);
    }
    return tidy(found);
  }

  #look(path: string, stats: Stats, found: FileChange[]): void {
    const stamp = stampOf(stats);
    if (stamp !== undefined && stamp === this.#stamps.get(path)) return;
    this.#stamps.set(path, stamp);
    if (stats.size > MAX_CHANGED_MB * 2 ** 20) throw tooLarge(path);
    this.#unlock(path, stats);
    this.#note(path, readContent(join(this.#root, path), stats), found);
  }

  #note(path: string, after: FileContent | null, found: FileChange[]): void {
    const earlier = this.#changes.get(path);
    const original = earlier ? earlier.before : this.#fixture.content(path);
    const before = earlier ? earlier.after : original;
    if (!firstDifference(before, after)) return;
    found.push({ path, before, after });
    this.#size -= sizeOf(earlier);
    if (firstDifference(original, after)) this.#changes.set(path, { path, before: original, after });
    else this.#changes.delete(path);
    this.#size += sizeOf(this.#changes.get(path));
    if (this.#size > MAX_CHANGED_MB * 2 ** 20) throw tooLarge(path);
  }

  /** A command may have removed Retake's permission to read a file or folder. */
  #unlock(path: string, { mode }: Stats): void {
    const needed = path === '' || isFolder(path) ? 0o700 : 0o400;
    if ((mode & needed) !== needed) chmodSync(join(this.#root, path), mode | needed);
  }
}

function sizeOf(change: FileChange | undefined): number {
  return change ? stringifyJson(change).length : 0;
}

function tooLarge(path: string): HarnessError {
  return new HarnessError(
    `the changes to the workspace pass the limit of ${MAX_CHANGED_MB} MB at ${path}; list what need not be kept under workspace.ignore`,
  );
}

/** Sorted, and without the new folders that the new files in them imply. */
function tidy(changes: readonly FileChange[]): FileChange[] {
  const implied = new Set(changes.flatMap(({ path, after }) => (after ? foldersAbove(path) : [])));
  return changes.filter(({ path }) => !implied.has(path)).sort((a, b) => (a.path < b.path ? -1 : 1));
}
