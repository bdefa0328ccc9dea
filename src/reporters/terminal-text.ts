import { clip } from '../base/text.ts';
import type { Styled, Text } from './report/model.ts';
import { formatText } from './report/text.ts';
import { type Paint, plainLine, type Style } from './style.ts';

const MAX_CLIPPED_CHARS = 300;
const COLOURS = { good: 'green', bad: 'red', warn: 'yellow', muted: 'dim' } as const;

export function paintOf({ tone, isStrong }: Styled, style: Style): Paint {
  return (text) => {
    const coloured = tone ? style[COLOURS[tone]](text) : text;
    return isStrong ? style.bold(coloured) : coloured;
  };
}

/** A report's text, safe to print and in colour. */
export function painted(text: Text, style: Style): string {
  return formatText(text, {
    quoted: ({ quoted, mayClip }) => plainLine(mayClip ? clip(quoted, MAX_CLIPPED_CHARS) : quoted),
    styled: (inner, span) => paintOf(span, style)(inner),
  });
}
