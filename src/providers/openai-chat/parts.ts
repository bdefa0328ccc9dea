import type { JsonObject } from '../../base/json/json.ts';
import { type Content, captioned, type MediaPart, partsOf } from '../../core/content.ts';
import type { Message } from '../../core/model/message.ts';
import { dataUrlOf, documentName } from '../media.ts';

/** The `content` of a user message. */
export function renderContent(content: Content): string | JsonObject[] {
  if (!content.media) return content.text;
  return partsOf(content).map((part): JsonObject => {
    if (part.type === 'text') return part;
    if (part.type === 'image') return { type: 'image_url', image_url: { url: dataUrlOf(part) } };
    return { type: 'file', file: { filename: documentName(part), file_data: dataUrlOf(part) } };
  });
}

/** A tool message takes only text here, so the results' images and documents follow the last one as a user message. */
export function withResultMedia(messages: readonly Message[]): Message[] {
  const sent: Message[] = [];
  let media: MediaPart[] = [];
  for (const [index, message] of messages.entries()) {
    sent.push(message);
    if (message.role === 'tool' && message.media) media.push(...message.media);
    if (media.length === 0 || messages[index + 1]?.role === 'tool') continue;
    sent.push({ role: 'user', text: captioned(media), media });
    media = [];
  }
  return sent;
}
