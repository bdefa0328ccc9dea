import { stripVTControlCharacters } from 'node:util';
import { stringifyJson } from '../base/json/json.ts';
import { joinPresent } from '../core/figures.ts';
import type { Env } from '../core/run.ts';

export interface OutputStream {
  isTTY?: boolean | undefined;
  columns?: number | undefined;
  write(text: string): unknown;
}

export type Paint = (text: string) => string;

export interface Style extends Record<'bold' | 'dim' | 'red' | 'green' | 'yellow' | 'cyan', Paint> {
  /** In terminal columns. */
  width: number;
  /** Long text is wrapped for a terminal. In a log it stays on one line, where it can be searched. */
  wraps: boolean;
}

/** Logs and pipes have no width of their own. */
const DEFAULT_WIDTH = 160;
/** Left free when wrapping, for the deepest indent and a bar. */
const MARGIN = 6;

export function isTerminal(stream: OutputStream, env: Env): boolean {
  return stream.isTTY === true && env.TERM !== 'dumb';
}

/** Colour is for terminals, unless NO_COLOR is set. FORCE_COLOR overrules both, as it does in Node. */
export function styleFor(stream: OutputStream, env: Env): Style {
  const hasColour = env.FORCE_COLOR
    ? !['0', 'false'].includes(env.FORCE_COLOR)
    : isTerminal(stream, env) && !env.NO_COLOR;
  const paint =
    (on: number, off: number): Paint =>
    (text) =>
      hasColour && text ? `\x1b[${on}m${text}\x1b[${off}m` : text;
  return {
    width: stream.columns || Number(env.COLUMNS) || DEFAULT_WIDTH,
    wraps: isTerminal(stream, env),
    bold: paint(1, 22),
    dim: paint(2, 22),
    red: paint(31, 39),
    green: paint(32, 39),
    yellow: paint(33, 39),
    cyan: paint(36, 39),
  };
}

/** No colour and no wrapping. */
export const PLAIN: Style = styleFor({ write() {} }, {});

// biome-ignore lint/suspicious/noControlCharactersInRegex: finding them is the point
const CONTROLS = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g;

/**
 * Makes text from users and models safe to print: whatever could move the cursor, set a colour or reorder the line
 * is spelled out, as `\x1b`. Line feeds and tabs stay.
 */
export function plainText(text: string): string {
  return text.replaceAll('\r\n', '\n').replace(CONTROLS, (control) => {
    const hex = control.charCodeAt(0).toString(16).padStart(2, '0');
    return `${hex.length > 2 ? '\\u' : '\\x'}${hex}`;
  });
}

/** JSON escapes only the lowest controls by itself. This parses to the same value, and is safe to print. */
export function plainJson(value: unknown, indent?: number): string {
  const escaped = (control: string) => `\\u${control.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return stringifyJson(value, null, indent).replace(CONTROLS, escaped);
}

/** `plainText` for names, which must stay on their line. */
export function plainLine(text: string): string {
  return plainText(text).replaceAll('\n', '\\n').replaceAll('\t', '\\t');
}

/** Lines of outside text behind a bar, so that none can pose as our own output or as a command to a CI runner. */
export function quoted(text: string, style: Style, paint: Paint = (line) => line): string[] {
  return plainText(text)
    .trimEnd()
    .split('\n')
    .flatMap((line) => wrapWords(paint(line), style))
    .map((line) => `${style.dim('│')} ${line}`);
}

/** `label` and the first line of outside text, with any further lines quoted below. */
export function labelled(label: string, text: string, style: Style): string[] {
  const [first = '', ...rest] = plainText(text).trimEnd().split('\n');
  const [head = '', ...overflow] = wrapWords(`${label} ${first}`, style);
  return [head, ...indent([...overflow, ...(rest.length > 0 ? quoted(rest.join('\n'), style) : [])])];
}

export function wrapWords(line: string, style: Style): string[] {
  if (!style.wraps) return [line];
  const lines: string[][] = [];
  let used = Number.POSITIVE_INFINITY;
  for (const word of line.split(' ')) {
    const columns = visibleLength(word);
    if (used + columns > style.width - MARGIN) {
      lines.push([]);
      used = 0;
    }
    lines.at(-1)?.push(word);
    used += columns + 1;
  }
  return lines.map((words) => words.join(' '));
}

export function visibleLength(painted: string): number {
  return stripVTControlCharacters(painted).length;
}

/** Blocks of lines with a blank line between them, less the empty ones. */
export function paragraphs(blocks: readonly (readonly string[])[]): string {
  return joinPresent(
    blocks.map((lines) => lines.join('\n')),
    '\n\n',
  );
}

export function indent(lines: readonly string[]): string[] {
  return lines.map((line) => `  ${line}`);
}

export function diffLines(diff: string, style: Style): string[] {
  return quoted(diff, style, (line) => {
    if (line.startsWith('-')) return style.red(line);
    return line.startsWith('+') ? style.green(line) : line;
  });
}
