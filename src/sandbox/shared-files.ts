import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { RunningSandbox } from '../core/runtime/sandbox.ts';

/** For a sandbox whose files are this machine's own. */
export const sharedFiles: Pick<RunningSandbox, 'readFile' | 'writeFile'> = {
  readFile: (path) => readFile(path),
  async writeFile(path, bytes) {
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, bytes);
  },
};
