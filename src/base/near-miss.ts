import { distance } from 'fastest-levenshtein';
import { columnKey } from './column-key.ts';
import { matchesWildcard } from './wildcard.ts';

const letters = (name: string) => [...name].sort().join('');

const isPrefixed = (long: string, short: string) => long.endsWith(`__${short}`) || long.endsWith(`.${short}`);

/** Tool names are compared literally, so a pattern such as `delete_*` would silently match nothing. */
function coversAsPattern(written: string, known: string): boolean {
  const parts = written.replaceAll('.*', '*').split(/[|,^$()\s]+/);
  return parts.some((part) => matchesWildcard(part, known));
}

/** Whether two names differ only by a typo, by case style, by a server's prefix, or by pattern syntax. */
export function isNearMiss(written: string, known: string): boolean {
  if (written === known) return false;
  if (isPrefixed(known, written) || isPrefixed(written, known) || coversAsPattern(written, known)) return true;
  const [left, right] = [columnKey(written), columnKey(known)];
  if (left === right) return true;
  // A one-character difference is usually deliberate in short or numbered names.
  if (right.length < 3 || left.replace(/\d/g, '') === right.replace(/\d/g, '')) return false;
  const edits = distance(left, right);
  return edits === 1 || (edits === 2 && (right.length >= 10 || letters(left) === letters(right)));
}
