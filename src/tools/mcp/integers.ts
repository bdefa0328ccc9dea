import { markLongIntegers } from '../../core/json-integers.ts';

// The MCP client parses messages itself and would round long integers, so they are marked before it sees them.

/** Elsewhere the client wants plain numbers, and none of those reaches a model. */
const HOLDS_FREE_JSON = /"(structuredContent|inputSchema)"/;

export function markMessage(json: string): string {
  return HOLDS_FREE_JSON.test(json) ? markLongIntegers(json) : json;
}

/** Takes text in pieces, and gives back the marked lines that are whole so far. */
export function lineMarker(): (piece: string) => string {
  let rest = '';
  return (piece) => {
    const end = piece.lastIndexOf('\n') + 1;
    const whole = end > 0 ? rest + piece.slice(0, end) : '';
    rest = end > 0 ? piece.slice(end) : rest + piece;
    // The client refuses a line past its own limit, but only one that it is given.
    if (rest.length > MAX_HELD_CHARS) return whole + rest;
    return whole.replace(/[^\n]+/g, markMessage);
  };
}

const MAX_HELD_CHARS = 64 * 2 ** 20;

export async function markingFetch(url: string | URL, init?: RequestInit): Promise<Response> {
  const response = await fetch(url, init);
  if (!response.ok || !response.body) return response;
  if (!response.headers.get('content-type')?.includes('event-stream')) {
    return new Response(markMessage(await response.text()), response);
  }
  const mark = lineMarker();
  const marking = new TransformStream<string, string>({ transform: (piece, stream) => stream.enqueue(mark(piece)) });
  const text = response.body.pipeThrough(new TextDecoderStream()).pipeThrough(marking);
  return new Response(text.pipeThrough(new TextEncoderStream()), response);
}
