import { ConfigError } from '../../base/error.ts';
import { locateRun } from '../../store/locate.ts';
import { openRun } from '../../store/reader.ts';
import { isBaselineRef, readBaseline } from './baseline-file.ts';
import { withVariant } from './diff.ts';
import { digestRun, type RunDigest } from './digest.ts';

/** Opens the sides of a comparison, each run once. */
export class SideOpener {
  /** What was left out in reading. */
  readonly warnings: string[] = [];
  readonly #opened = new Map<string, RunDigest>();
  readonly #cwd: string;

  constructor(cwd: string) {
    this.#cwd = cwd;
  }

  /** `ref` is a run or a baseline file, with an optional `@VARIANT`. */
  async open(ref: string): Promise<RunDigest> {
    const [whole, variant] = this.#split(ref) ?? [ref];
    const digest = this.#opened.get(whole) ?? (await this.#read(whole));
    this.#opened.set(whole, digest);
    return withVariant(digest, variant);
  }

  /** Two names that match no run may be variants of the latest one. */
  async openBoth(refA: string, refB: string): Promise<[RunDigest, RunDigest]> {
    if (!this.#split(refA) && !this.#split(refB) && this.#exists('latest')) {
      const { tasks } = await this.open('latest');
      if ([refA, refB].every((name) => tasks.some(({ variant }) => variant === name))) {
        return [await this.open(`latest@${refA}`), await this.open(`latest@${refB}`)];
      }
    }
    return [await this.open(refA), await this.open(refB)];
  }

  async #read(ref: string): Promise<RunDigest> {
    if (isBaselineRef(ref, this.#cwd)) return readBaseline(ref, this.#cwd);
    const run = await openRun(ref, this.#cwd);
    const digest = await digestRun(run);
    this.warnings.push(...run.warnings);
    return digest;
  }

  /** Paths and model names may both hold an `@`, so the longest start that exists is the run. */
  #split(ref: string): [whole: string, variant?: string] | undefined {
    if (this.#exists(ref)) return [ref];
    for (let at = ref.lastIndexOf('@'); at > 0; at = ref.lastIndexOf('@', at - 1)) {
      if (this.#exists(ref.slice(0, at))) return [ref.slice(0, at), ref.slice(at + 1)];
    }
    return undefined;
  }

  #exists(ref: string): boolean {
    try {
      return isBaselineRef(ref, this.#cwd) || locateRun(ref, this.#cwd) !== '';
    } catch (error) {
      if (error instanceof ConfigError) return false;
      throw error;
    }
  }
}
