/** Cuts to at most `maxChars` characters of the original, half from each end, never inside a surrogate pair. */
export function cutToHeadAndTail(text: string, maxChars: number): string {
  if (text.length <= maxChars) return text;
  const head = wholeStart(text, Math.ceil(maxChars / 2));
  const tail = text.slice(text.length - Math.floor(maxChars / 2)).replace(/^[\udc00-\udfff]/, '');
  return `${head}\n[… ${text.length - head.length - tail.length} characters cut …]\n${tail}`;
}

/** The start of a text, for quoting in a message. */
export function clip(text: string, maxChars: number): string {
  return text.length <= maxChars ? text : `${wholeStart(text, maxChars - 1)}…`;
}

function wholeStart(text: string, chars: number): string {
  return text.slice(0, chars).replace(/[\ud800-\udbff]$/, '');
}

/** `1 trial`, `1,000 trials` */
export function plural(count: number, noun: string): string {
  // Intl would cost 15 ms at start-up.
  const digits = count < 1000 ? count : String(count).replace(/\B(?=(\d{3})+$)/g, ',');
  return `${digits} ${noun}${count === 1 ? '' : 's'}`;
}

/** One argument of a command that people will paste into a shell. */
export function shellWord(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/** A regex source that matches any of these texts. Longer ones come first, so that none is matched only in part. */
export function anyOf(texts: readonly string[]): string {
  const longestFirst = [...new Set(texts)].sort((a, b) => b.length - a.length);
  return `(?:${longestFirst.map((text) => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')).join('|')})`;
}

/** Text as a model or a grader should see it, however an editor saved it. */
export function withoutBomAndCr(text: string): string {
  return text.replace(/^\uFEFF/, '').replaceAll('\r\n', '\n');
}
