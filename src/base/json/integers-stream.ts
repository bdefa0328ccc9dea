// For libraries that parse what they receive themselves: long integers are marked before they see them.

import { unmarkLongIntegers } from './integers.ts';

/** Changes one line of JSON, as `markLongIntegers` does. */
type Mark = (json: string) => string;

const MAX_HELD_CHARS = 64 * 2 ** 20;

/** Takes text in pieces, and gives back the marked lines that are whole so far. */
export function lineMarker(mark: Mark): (piece: string) => string {
  let rest = '';
  return (piece) => {
    const end = piece.lastIndexOf('\n') + 1;
    const whole = end > 0 ? rest + piece.slice(0, end) : '';
    rest = end > 0 ? piece.slice(end) : rest + piece;
    // Pass on an overlong line unmarked, so that the library can apply its own size limit.
    if (rest.length > MAX_HELD_CHARS) return whole + rest;
    return whole.replace(/[^\n]+/g, mark);
  };
}

/** `fetch`, with marks taken off what is sent, and put on the JSON bodies and event streams that come back. */
export function markingFetch(mark: Mark, send: typeof fetch = fetch): typeof fetch {
  return async (url, init) => {
    const response = await send(
      url,
      typeof init?.body === 'string' ? { ...init, body: unmarkLongIntegers(init.body) } : init,
    );
    if (!response.ok || !response.body) return response;
    const isStream = response.headers.get('content-type')?.includes('event-stream');
    const markLines = lineMarker(mark);
    let whole = '';
    const marking = new TransformStream<string, string>({
      transform(piece, stream) {
        if (isStream) stream.enqueue(markLines(piece));
        else whole += piece;
      },
      flush: (stream) => stream.enqueue(isStream ? markLines('\n') : mark(whole)),
    });
    const text = response.body.pipeThrough(new TextDecoderStream()).pipeThrough(marking);
    return new Response(text.pipeThrough(new TextEncoderStream()), response);
  };
}
