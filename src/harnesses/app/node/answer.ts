import { stringifyJson } from '../../../base/json/json.ts';

/** The text of what an app returned: text, a JSON value, a `Response` or a stream of text or bytes. */
export async function answerText(value: unknown): Promise<string> {
  if (typeof value === 'string') return value;
  if (value === undefined) throw new Error('the function returned nothing; return its answer');
  if (value instanceof Response) return value.text();
  // What the AI SDK's `streamText` returns.
  const stream = Object(value).textStream ?? value;
  if (!(Symbol.asyncIterator in Object(stream))) return stringifyJson(value);
  const pieces: Uint8Array[] = [];
  let text = '';
  for await (const piece of stream) {
    if (typeof piece === 'string') text += piece;
    else if (piece instanceof Uint8Array) pieces.push(piece);
    else throw new Error('the function returned a stream of objects; return a stream of text');
  }
  return text + Buffer.concat(pieces).toString();
}
