import { readlinkSync } from 'node:fs';
import { join } from 'node:path';
import type { FileChange, FileContent } from '../../core/tool.ts';
import type { Fixture } from './fixture.ts';
import { followLinks, Refusal } from './paths.ts';
import { foldersAbove } from './tree.ts';

/**
 * The workspace as the fixture and the calls' changes describe it. The gate reads this and not the trial's copy, so a
 * replay decides as the live trial did. It knows nothing of ignored files.
 */
export class KnownFiles {
  readonly #fixture: Fixture;
  readonly #changed = new Map<string, FileContent | null>();

  constructor(fixture: Fixture) {
    this.#fixture = fixture;
  }

  note(changes: readonly FileChange[]): void {
    for (const { path, after } of changes) this.#changed.set(path, after);
  }

  /** Where `path` leads once links are followed. Undefined if it leads outside the workspace. */
  resolve(path: string): string | undefined {
    try {
      return followLinks(path, (step) => this.#linkAt(step));
    } catch (error) {
      if (error instanceof Refusal) return undefined;
      throw error;
    }
  }

  /** The files at or under `path`, sorted. Without `isDeep`, a folder stands for what it holds. */
  below(path: string, isDeep: boolean): string[] {
    const prefix = path && `${path}/`;
    const files = [...this.#fixture.hashes.keys(), ...this.#changed.keys()]
      // Git keeps no empty folder, so a fresh clone would seem to have drifted.
      .filter((file) => !file.endsWith('/') && this.#changed.get(file) !== null)
      .filter((file) => file === path || file.startsWith(prefix));
    const topOf = (file: string) => foldersAbove(file).find((folder) => folder.length > prefix.length) ?? file;
    return [...new Set(isDeep ? files : files.map(topOf))].sort();
  }

  #linkAt(path: string): string | undefined {
    const changed = this.#changed.get(path);
    if (changed !== undefined) return changed && 'link' in changed ? changed.link : undefined;
    const { folder, inline } = this.#fixture;
    const isLink = folder.entries.get(path) === 'link' && folder.hashes.has(path);
    return isLink && !inline.some((file) => file.path === path)
      ? readlinkSync(join(folder.path ?? '', path))
      : undefined;
  }
}
