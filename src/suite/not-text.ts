import { isRecord } from '../base/json/json.ts';

// Other tools read these as a file, an image or a conversation. Sent on as text, they would test something else.

const PART_TYPE = /^((input|output)_)?(text|image|audio|video|file|document)(_url)?$/;
const PART_KEYS = ['text', 'source', 'image', 'image_url', 'input_audio', 'audio', 'file', 'file_id', 'data'];

/** A task may be about a `file:///` URL, so that form counts as a file reference only in a prompt or system prompt. */
export function fileReferenceProblem(text: string, isInstructions = false): string | undefined {
  const isReference = (isInstructions ? /^\s*file:\/\/\S*\s*$/i : /^\s*file:\/\/[^/].*\.\w+\s*$/i).test(text);
  return isReference
    ? `${text.trim()} would be used as it stands, and the file not read; put its text here`
    : undefined;
}

function isPart(item: unknown): boolean {
  if (!isRecord(item)) return false;
  if ('inline_data' in item || 'inlineData' in item) return true;
  return PART_TYPE.test(String(item.type)) && PART_KEYS.some((key) => key in item);
}

const isMessage = (item: unknown) => isRecord(item) && 'role' in item && ('content' in item || 'parts' in item);

/** Describes `value` if it looks like a chat message or content part. Messages inside other text are just quoted. */
export function messageKind(value: unknown, isAlone: boolean): string | undefined {
  const items = [value].flat();
  if (items.some(isPart)) return 'content parts';
  return isAlone && items.some(isMessage) ? 'chat messages' : undefined;
}
