import { shellWord } from '../base/text.ts';
import { plainLine } from './style.ts';

/** An `evals` command line that is safe to print and to paste. */
export function command(words: readonly string[]): string {
  return ['evals', ...words].map((word) => shellWord(plainLine(word))).join(' ');
}
