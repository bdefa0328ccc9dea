import { describeError } from './error.ts';

/** An escape, a class, a count such as `{2,5}`, or one character. */
const TOKEN = /\\[pPu]\{[^}]*\}|\\.|\[(?:\\.|[^\]\\])*\]|\{\d*(?:,\d*)?\}|./gsu;
const WORD = String.raw`[\p{L}\p{M}\p{N}_]`;
const EDGE = `(?<=${WORD})(?!${WORD})|(?<!${WORD})(?=${WORD})`;
const BOUNDARY = String.raw`(?:\b|${EDGE})`;

/** Syntax from other regex dialects, which JavaScript would read as literal text or reject with no useful message. */
const FOREIGN: [token: RegExp, advice: string][] = [
  [/^\\[AZz]$/, 'write ^ for the start and $ for the end'],
  [/^\\[<>]$/, String.raw`write \b for the edge of a word, or < and > with no backslash`],
  [/^\[.*\[:\^?[a-z]+:\]$|^\[:[a-z]+:\]$/s, String.raw`write a class such as [0-9], \s or \p{L}`],
  [/^\[.+(&&.|[^\\]-\[.)/s, 'classes cannot be combined; use a lookahead, as in (?![aeiou])[a-z]'],
  [/^\[\]$/, String.raw`write \] for a bracket in a class`],
  [/^\{,\d+\}$/, 'give the lower count too, as in {0,3}'],
];

/** Describes syntax in `source` that belongs to another regex dialect, if there is any. */
export function dialectProblem(source: string): string | undefined {
  if (source.replaceAll('[\b]', '').includes('\b')) {
    return String.raw`it holds a backspace, which is what \b means between double quotes; write \\b, or use single quotes`;
  }
  const tokens = source.match(TOKEN) ?? [];
  for (const [index, token] of tokens.entries()) {
    const isBracketFirst = token === '[^]' && tokens[index + 1] === ']';
    const advice = FOREIGN.find(([foreign]) => foreign.test(isBracketFirst ? '[]' : token))?.[1];
    if (advice) return `${token} is not JavaScript syntax: ${advice}`;
  }
  return undefined;
}

/** Unicode mode rejects needless escapes and unescaped brackets, which other dialects read as literal characters. */
function inUnicodeMode(token: string): string {
  if (/^([\]{}]|\{,?\})$/.test(token)) return token.replace(/[\]{}]/g, '\\$&');
  const escaped = token.replace(/\\([^a-z\d])/gisu, (_, char: string) => `\\u{${char.codePointAt(0)?.toString(16)}}`);
  if (!token.startsWith('[')) return escaped;
  return escaped.replace(/(?<=\\[dsw])-|-(?=\\[dsw])/gi, '\\-');
}

/**
 * A user's regular expression. It is always in Unicode mode, where `\p{…}` works and an unknown escape is an error
 * rather than a letter. Throws what `regexProblem` reports.
 */
export function compileRegex(source: string, flags = ''): RegExp {
  // JavaScript's own \b knows only ASCII letters, so it is never found beside a Cyrillic word.
  const isBeyondAscii = /\\p\{|\\u|(?![a-z])\p{L}/iu.test(source);
  const translated = source.replace(TOKEN, (token) =>
    token === '\\b' && isBeyondAscii ? BOUNDARY : inUnicodeMode(token),
  );
  return new RegExp(translated, [...new Set(`${flags}u`)].join(''));
}

const IN_ANY_SCRIPT: Record<string, string> = {
  '\\w': WORD,
  '\\W': `[^${WORD.slice(1)}`,
  '\\d': '\\p{Nd}',
  '\\D': '\\P{Nd}',
  '\\b': `(?:${EDGE})`,
  '\\B': `(?!${EDGE})`,
};

/** A character class cannot contain a negated class, so `\w` and the like are moved out into alternatives. */
function classInAnyScript(token: string): string {
  const isNegated = token.startsWith('[^');
  const wide: string[] = [];
  const rest = inUnicodeMode(token)
    .slice(isNegated ? 2 : 1, -1)
    .replace(/\\./gs, (escaped) => {
      if (!/[wd]/i.test(escaped)) return escaped;
      wide.push(IN_ANY_SCRIPT[escaped] ?? escaped);
      return '';
    });
  if (wide.length === 0) return token;
  const any = [...wide, `[${rest.replace(/^\^/, '\\^')}]`].join('|');
  // A lookahead avoids backtracking when several alternatives match the same character.
  return `(?:(?${isNegated ? '!' : '='}${any})[^])`;
}

/** Makes `\w`, `\d`, `\b` and their negations match in every script, as they do in Python, Rust and .NET. */
export function compileInAnyScript(source: string, flags = ''): RegExp {
  const widen = (token: string) => IN_ANY_SCRIPT[token] ?? (token.startsWith('[') ? classInAnyScript(token) : token);
  return compileRegex(source.replace(TOKEN, widen), flags);
}

export function regexProblem(source: string): string | undefined {
  const problem = dialectProblem(source);
  try {
    if (!problem) compileRegex(source);
    return problem && `Invalid regular expression: /${source}/: ${problem}`;
  } catch (error) {
    const hint = /\(\?[imsx]+\)/.test(source) ? '; JavaScript has no flags inside a pattern' : '';
    return `Invalid regular expression: /${source}/: ${describeError(error).split(': ').at(-1)}${hint}`;
  }
}

/** Spots regex syntax in a field that takes plain text: an anchor, an escape, `.+`, `.*` at both ends, or flags. */
export function looksLikeRegex(text: string): boolean {
  return /^\^|[\w)*]\$$|\\[.bdsw]|\.\+|^\.\*.+\.\*$|^\(\?/.test(text);
}
