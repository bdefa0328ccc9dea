import * as z from 'zod';
import { describeError } from '../base/error.ts';
import { entryOf } from '../base/maps.ts';
import { type Content, type ContentPart, joinParts, type MediaPart } from '../core/content.ts';
import { checkTotal, readMedia } from '../core/media-input.ts';
import { pathSchema } from '../core/spec/parts.ts';

const text = z.string().min(1);
const partsSchema = z
  .array(
    z.union([
      text,
      z.strictObject({ image: pathSchema('file').describe('A PNG, JPEG, GIF or WebP file.') }),
      z.strictObject({ document: pathSchema('file').describe('A PDF file.') }),
    ]),
  )
  .min(1);

export const promptSchema = z.union([text, partsSchema]);

/** Reads the images and documents of one suite's prompts, each file once. */
export class PromptReader {
  readonly #parts = new Map<string, MediaPart>();

  /** Gives the problem instead, where a file cannot be sent. */
  read(parts: z.infer<typeof partsSchema>): Content | string {
    try {
      const content = joinParts(parts.map((part) => this.#partOf(part)));
      checkTotal(content.media?.map(({ size }) => size) ?? []);
      return content;
    } catch (error) {
      return describeError(error);
    }
  }

  #partOf(written: z.infer<typeof partsSchema>[number]): ContentPart {
    if (typeof written === 'string') return { type: 'text', text: written };
    const [type, path] =
      'image' in written ? (['image', written.image] as const) : (['document', written.document] as const);
    return entryOf(this.#parts, `${type} ${path}`, () => readMedia(type, path));
  }
}
