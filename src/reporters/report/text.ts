import type { Quoted, Styled, Text, Tone } from './model.ts';

export const quote = (quoted: string): Quoted => ({ quoted });
export const toned = (tone: Tone, text: Text): Styled => ({ text, tone });

export const isQuoted = (text: Text): text is Quoted => typeof text === 'object' && 'quoted' in text;
export const isStyled = (text: Text): text is Styled => typeof text === 'object' && 'text' in text;

export const TONE_MARKS: Record<Tone, string> = { good: '✓', bad: '✗', warn: '!', muted: '·' };

/** Joins the parts that are present. */
export function joinText(parts: readonly (Text | null | undefined)[], separator = ' · '): Text {
  return parts.filter((part): part is Text => Boolean(part)).map((part, index) => [index > 0 && separator, part]);
}

export interface TextFormat {
  quoted(span: Quoted): string;
  styled?(inner: string, span: Styled): string;
}

/** Without a format, outside text is left unescaped. */
export function formatText(text: Text, format: TextFormat = { quoted: ({ quoted }) => quoted }): string {
  if (typeof text !== 'object') return text || '';
  if (isQuoted(text)) return format.quoted(text);
  if (!isStyled(text)) return text.map((part) => formatText(part, format)).join('');
  const inner = formatText(text.text, format);
  return format.styled?.(inner, text) ?? inner;
}
