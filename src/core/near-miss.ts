import { distance } from 'fastest-levenshtein';
import { columnKey } from './column-key.ts';

const letters = (name: string) => [...name].sort().join('');

/** Whether one name is the other with a slip of the hand, in another style, or without its server's prefix. */
export function isNearMiss(written: string, known: string): boolean {
  if (written === known) return false;
  if (known.endsWith(`__${written}`) || known.endsWith(`.${written}`)) return true;
  const [left, right] = [columnKey(written), columnKey(known)];
  if (left === right) return true;
  // Short and numbered names differ by one character on purpose.
  if (right.length < 3 || left.replace(/\d/g, '') === right.replace(/\d/g, '')) return false;
  const edits = distance(left, right);
  return edits === 1 || (edits === 2 && (right.length >= 10 || letters(left) === letters(right)));
}
