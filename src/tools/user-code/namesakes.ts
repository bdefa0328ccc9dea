import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';

const ENDINGS = ['.js', '.mjs', '.cjs', '.jsx', '.ts', '.mts', '.cts', '.tsx'];

/** The other files that an import of this one with no extension could lead to: `db.ts` beside `db/index.ts`. */
export function namesakesOf(path: string): string[] {
  const stem = path.replace(/\.([cm]?[jt]sx?|json)$/, '');
  if (stem === path) return [];
  const stems = [stem, basename(stem) === 'index' ? dirname(stem) : join(stem, 'index')];
  return stems.flatMap((one) => ENDINGS.map((ending) => one + ending)).filter((one) => one !== path && existsSync(one));
}
