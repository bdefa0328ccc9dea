import { closeSync, openSync, readSync, statSync } from 'node:fs';

const HEAD_BYTES = 64 * 1024;

/** Whether `path` can be overwritten safely: it is missing, empty, or starts like a file that we wrote. */
export function mayReplace(path: string, ownBeginning: RegExp): boolean {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isFile()) return !stats;
  const file = openSync(path, 'r');
  try {
    const head = Buffer.alloc(HEAD_BYTES);
    const text = head.toString('utf8', 0, readSync(file, head));
    // Git may have changed the line ends of a committed report.
    return text === '' || ownBeginning.test(text.replaceAll('\r\n', '\n'));
  } finally {
    closeSync(file);
  }
}
