import type { JsonObject } from '../../base/json/json.ts';
import { type Content, partsOf } from '../../core/content.ts';
import { dataUrlOf, documentName } from '../media.ts';

/** The `content` of a user message, or the `output` of a function call. */
export function renderContent(content: Content): string | JsonObject[] {
  if (!content.media) return content.text;
  return partsOf(content).map((part): JsonObject => {
    if (part.type === 'text') return { type: 'input_text', text: part.text };
    if (part.type === 'image') return { type: 'input_image', image_url: dataUrlOf(part), detail: 'auto' };
    return { type: 'input_file', filename: documentName(part), file_data: dataUrlOf(part) };
  });
}
