import { closeSync, openSync, renameSync, rmSync, writeFileSync } from 'node:fs';

/** Replaces a file atomically: even after a crash it holds the old content or the new, never a part. */
export function replaceFile(path: string, pieces: Iterable<string | Buffer>): void {
  const draft = `${path}.${process.pid}.tmp`;
  try {
    const file = openSync(draft, 'w');
    try {
      for (const piece of pieces) writeFileSync(file, piece);
    } finally {
      closeSync(file);
    }
    renameSync(draft, path);
  } catch (error) {
    rmSync(draft, { force: true });
    throw error;
  }
}
