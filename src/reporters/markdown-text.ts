import { clip, cutToHeadAndTail } from '../base/text.ts';
import { plainLine, plainText } from './style.ts';

// Code is the one place in which GitHub makes no link, mention, emoji or formula, so all outside text goes there.

const MAX_SPAN_CHARS = 300;
const MAX_BLOCK_CHARS = 2000;
const CUT_NOTE = '_Parts of this report are left out for its size. The run folder has everything._';

/** Below the 65,536 characters of a pull request comment. */
export const COMMENT_BYTES = 60_000;

function fenceFor(text: string, least: number): string {
  return '`'.repeat(Math.max(least, ...(text.match(/`+/g) ?? []).map(({ length }) => length + 1)));
}

/** Outside text within a line. */
export function code(text: string, maxChars = MAX_SPAN_CHARS): string {
  const line = plainLine(clip(text, maxChars));
  const fence = fenceFor(line, 1);
  return /^$|^[` ]|[` ]$/.test(line) ? `${fence} ${line} ${fence}` : fence + line + fence;
}

/** Outside text of several lines. None may start as a CI runner's command does, since a report may go to its log. */
export function codeBlock(text: string, language: 'text' | 'diff' | 'sh' = 'text'): string {
  const lines = plainText(cutToHeadAndTail(text, MAX_BLOCK_CHARS))
    .trimEnd()
    .replace(/^(?=[^\S\n]*::)/gm, '│ ');
  const fence = fenceFor(lines, 3);
  return `${fence}${language}\n${lines}\n${fence}`;
}

/** Cells are Markdown already. The first `names` columns are set left, and the figures after them right. */
export function table(head: readonly string[], rows: readonly (readonly string[])[], names = 1): string {
  // Parsers differ on whether a backslash before `\|` undoes the escape, so it is spelled out.
  const cell = (text: string) => text.replaceAll('\\|', '\\x5c|').replaceAll('|', '\\|').replaceAll('\n', ', ');
  const rule = head.map((_, index) => (index < names ? '---' : '---:'));
  return [head, rule, ...rows].map((cells) => `| ${cells.map(cell).join(' | ')} |`).join('\n');
}

export function list(items: readonly string[]): string {
  return items.map((item) => `- ${item}`).join('\n');
}

/** Joins blocks, the most important first, leaving out whole any that would pass `maxBytes`. */
export function document(blocks: readonly string[], maxBytes: number): string {
  const present = blocks.filter(Boolean);
  let room = maxBytes - Buffer.byteLength(`${CUT_NOTE}\n`);
  const kept = present.filter((block) => {
    const bytes = Buffer.byteLength(`${block}\n\n`);
    if (bytes > room) return false;
    room -= bytes;
    return true;
  });
  const all = kept.length < present.length ? [...kept, CUT_NOTE] : kept;
  // A blank line between list items would make GitHub space them out.
  const gapAfter = (block: string, next = '') => (/(^|\n)- .*$/.test(block) && next.startsWith('- ') ? '\n' : '\n\n');
  return `${all
    .map((block, at) => block + gapAfter(block, all[at + 1]))
    .join('')
    .trimEnd()}\n`;
}
