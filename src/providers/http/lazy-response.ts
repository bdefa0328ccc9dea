import { buffer } from 'node:stream/consumers';

const UTF8 = new TextDecoder();

/** A `Response` that makes its web stream only if `body` is read. On Node 20 that is a large part of a call's cost. */
export function lazyResponse(chunks: AsyncGenerator<Buffer>, cancel: () => void, init: ResponseInit): Response {
  let stream: ReadableStream<Uint8Array> | undefined;
  async function pull(controller: ReadableStreamDefaultController<Uint8Array>): Promise<void> {
    const { done, value } = await chunks.next();
    if (done) controller.close();
    else controller.enqueue(value);
  }
  async function text(): Promise<string> {
    const all: Buffer[] = [];
    for await (const chunk of chunks) all.push(chunk);
    return UTF8.decode(Buffer.concat(all));
  }
  return Object.defineProperties(new Response(null, init), {
    body: { get: () => (stream ??= new ReadableStream({ pull, cancel }, { highWaterMark: 0 })) },
    text: { value: text },
    json: { value: async () => JSON.parse(await text()) },
    arrayBuffer: { value: async () => new Uint8Array(await buffer(chunks)).buffer },
  });
}
