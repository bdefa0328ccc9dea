import { readFileSync, realpathSync } from 'node:fs';
import { dirname, relative, sep } from 'node:path';
import { shortHash } from '../base/hash.ts';
import { stringifyJson } from '../base/json/json.ts';

/** A suffix for the path of a package.json: hash only its `main`, `exports` and `imports`. */
export const ENTRY_POINTS = '#entry-points';

/** After the path of a symbolic link, stands for where it leads. */
export const LINK_TARGET = '#link';

/** A file's hash, ignoring CRLF against LF. Undefined if it cannot be read. */
export function codeHash(path: string): string | undefined {
  try {
    if (path.endsWith(LINK_TARGET)) {
      const link = path.slice(0, -LINK_TARGET.length);
      return shortHash(relative(realpathSync(dirname(link)), realpathSync(link)).replaceAll(sep, '/'));
    }
    if (!path.endsWith(ENTRY_POINTS)) return shortHash(readFileSync(path, 'latin1').replaceAll('\r\n', '\n'));
    const { main, exports, imports } = JSON.parse(readFileSync(path.slice(0, -ENTRY_POINTS.length), 'utf8').trim());
    return (main ?? exports ?? imports) ? shortHash(stringifyJson([main, exports, imports])) : undefined;
  } catch {
    return undefined;
  }
}
