import { spawnSync } from 'node:child_process';
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { atExit } from '../base/at-exit.ts';
import { describeError, HarnessError } from '../base/error.ts';
import type { Env } from '../core/run.ts';

export interface TempFolder {
  /** With no symbolic link in it. */
  path: string;
  remove(): void;
}

export function tempRoot(env: Env): string {
  return env.TMPDIR || tmpdir();
}

/** A private folder that is removed at the latest when the process exits. */
export function createTempFolder(env: Env): TempFolder {
  let path: string;
  try {
    path = realpathSync(mkdtempSync(join(tempRoot(env), 'retake-')));
  } catch (error) {
    throw new HarnessError(`no temporary folder could be made: ${describeError(error)}`);
  }
  const forget = atExit(remove);
  function remove(): void {
    forget();
    removeTree(path);
  }
  return { path, remove };
}

/** Follows no link, and copes with folders that a command made read-only, or nested deeper than Node can reach. */
export function removeTree(path: string): void {
  const options = { recursive: true, force: true, maxRetries: 3 };
  try {
    rmSync(path, options);
  } catch {
    spawnSync('/bin/chmod', ['-R', 'u+rwx', path]);
    spawnSync('/bin/rm', ['-rf', path]);
    rmSync(path, options);
  }
}
