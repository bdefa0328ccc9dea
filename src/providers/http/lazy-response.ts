import { buffer } from 'node:stream/consumers';

type Bytes = Uint8Array<ArrayBuffer>;

const UTF8 = new TextDecoder();

/** A `Response` that makes its web stream only if `body` is read. On Node 20 that is a large part of a call's cost. */
export class LazyResponse extends Response {
  readonly #chunks: AsyncGenerator<Buffer>;
  readonly #cancel: () => void;
  #stream: ReadableStream<Bytes> | undefined;

  constructor(chunks: AsyncGenerator<Buffer>, cancel: () => void, status: number) {
    super(null, status === 200 ? undefined : { status });
    this.#chunks = chunks;
    this.#cancel = cancel;
  }

  override get body(): ReadableStream<Bytes> {
    const pull = async (controller: ReadableStreamDefaultController<Bytes>) => {
      const { done, value } = await this.#chunks.next();
      if (done) controller.close();
      else controller.enqueue(value as Bytes);
    };
    this.#stream ??= new ReadableStream({ pull, cancel: this.#cancel }, { highWaterMark: 0 });
    return this.#stream;
  }

  override readonly text = async (): Promise<string> => {
    const all: Buffer[] = [];
    for await (const chunk of this.#chunks) all.push(chunk);
    return UTF8.decode(Buffer.concat(all));
  };

  override readonly json = async (): Promise<unknown> => JSON.parse(await this.text());

  override readonly arrayBuffer = async (): Promise<ArrayBuffer> => new Uint8Array(await buffer(this.#chunks)).buffer;
}
