import type { JsonObject } from '../../base/json/json.ts';
import { type Content, partsOf } from '../../core/content.ts';
import { base64Of } from '../media.ts';

/** The `content` of a user message or a tool result. */
export function renderContent(content: Content): string | JsonObject[] {
  if (!content.media) return content.text;
  return partsOf(content).map(
    (part): JsonObject =>
      part.type === 'text'
        ? part
        : { type: part.type, source: { type: 'base64', media_type: part.mediaType, data: base64Of(part) } },
  );
}
