import type { MediaPart } from '../core/content.ts';
import { bytesOf, mediaFileName } from '../core/media-files.ts';

export function base64Of(part: MediaPart): string {
  return bytesOf(part).toString('base64');
}

export function dataUrlOf(part: MediaPart): string {
  return `data:${part.mediaType};base64,${base64Of(part)}`;
}

/** OpenAI's protocols want a name for each file, and take its format from the extension. */
export function documentName(part: MediaPart): string {
  return part.name ? `${part.name.replace(/\.pdf$/i, '')}.pdf` : mediaFileName(part);
}
