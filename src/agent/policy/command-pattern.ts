import { matchesWildcard } from '../../base/wildcard.ts';
import type { Match } from '../../core/match.ts';
import { readShellLine, type ShellWord, type SimpleCommand } from './shell-line.ts';

/** `..`, or a glob that an older bash expands to it. */
const CLIMBS = /(^|[/=])\.(\.(\/|$)|[*?[])/;
const RUNS_TEXT = /^((ba|da|z|k|c|tc|fi)?sh|eval|source|alias|trap)$/;
/** What splits a quoted command, as in `ssh host 'cd a;rm b'`, into words. */
const BREAKS = /[\s;&|()]+/;

/**
 * `yes` when every command of the line fits a pattern word for word, and nothing is redirected. `no` only when the
 * line can be read to its end and no pattern's words occur in it, not even behind `sudo` or `/bin/`.
 */
export function matchCommand(patterns: readonly string[], text: string): Match {
  const line = readShellLine(text);
  if (!line) return 'unsure';
  const { commands, isPlain } = line;
  const wanted = patterns.map((pattern) => pattern.trim().split(/\s+/));
  if (isPlain && commands.every(({ words }) => wanted.some((pattern) => fits(pattern, words)))) return 'yes';
  const isSuspect = (command: SimpleCommand) =>
    mayRunAnything(command) || wanted.some((pattern) => occursIn(pattern, command.words));
  return commands.some(isSuspect) ? 'unsure' : 'no';
}

function mayRunAnything({ program, words }: SimpleCommand): boolean {
  if (program?.isGlob || /^(\.|~[^/]*)$/.test(program?.text ?? '')) return true;
  const isWrapped = program?.text === 'command' || program?.text === 'builtin';
  return words.some(({ text }) => RUNS_TEXT.test(programOf(text)) || (isWrapped && text === '.'));
}

/** A last word `*` stands for any further words, or none. No `..` may lead out of a word such as `src/*`. */
function fits(pattern: readonly string[], words: readonly ShellWord[]): boolean {
  const isOpen = pattern.at(-1) === '*';
  const fixed = isOpen ? pattern.slice(0, -1) : pattern;
  if (isOpen ? words.length < fixed.length : words.length !== fixed.length) return false;
  return fixed.every((part, index) => {
    const word = words[index]?.text ?? '';
    return part === word || part === '*' || (matchesWildcard(part, word) && !CLIMBS.test(word));
  });
}

function occursIn(pattern: readonly string[], words: readonly ShellWord[]): boolean {
  const parts = pattern.filter((part) => part !== '*');
  let found = 0;
  for (const { text, isGlob } of words) {
    for (const piece of BREAKS.test(text) ? [text, ...text.split(BREAKS)] : [text]) {
      const part = parts[found];
      if (part === undefined) return true;
      const name = programOf(piece);
      const isNamed = matchesWildcard(part, piece) || matchesWildcard(programOf(part), name);
      // A bare `*` is not taken for the program, or `ls *` might match every deny rule.
      const mayExpand = isGlob && (found > 0 || name !== '*') && matchesWildcard(loosened(name), programOf(part));
      if (isNamed || mayExpand) found++;
    }
  }
  return found === parts.length;
}

/** A wildcard that matches all that the glob does. */
function loosened(glob: string): string {
  return glob.replace(/\[.*/s, '*').replaceAll('?', '*');
}

function programOf(word: string): string {
  return word.slice(word.lastIndexOf('/') + 1).toLowerCase();
}
