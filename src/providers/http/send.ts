import type { Dispatcher } from 'undici';

export interface Outgoing {
  dispatcher: Dispatcher;
  method: Dispatcher.HttpMethod;
  headers: Record<string, string>;
  body: string | undefined;
  signal: AbortSignal | null | undefined;
}

export interface Incoming {
  status: number;
  /** By lower-case name. A repeated header's values are joined with commas. */
  headers: Map<string, string>;
  chunks: AsyncIterable<Buffer>;
  /** Gives up the rest of the body. */
  cancel(): void;
}

const MAX_UNREAD_BYTES = 2 ** 16;

/** One request. undici's `request` wraps each reply in a Node stream, which costs more than reading a short one. */
export function send(url: URL, { dispatcher, signal, method, headers, body }: Outgoing): Promise<Incoming> {
  return new Promise((resolve, reject) => {
    const options = { origin: url.origin, path: url.pathname + url.search, method, headers, body };
    dispatcher.dispatch(options, new Receiver(signal, resolve, reject));
  });
}

class Receiver implements Dispatcher.DispatchHandlers {
  readonly #signal: Outgoing['signal'];
  readonly #resolve: (incoming: Incoming) => void;
  readonly #reject: (error: Error) => void;
  readonly #unread: Buffer[] = [];
  #unreadBytes = 0;
  #end: { error?: Error } | undefined;
  #abort: ((reason?: Error) => void) | undefined;
  #resume: (() => void) | undefined;
  #wakeReader: (() => void) | undefined;
  readonly #cancel = () => this.#abort?.(this.#signal?.reason);

  constructor(signal: Outgoing['signal'], resolve: (incoming: Incoming) => void, reject: (error: Error) => void) {
    this.#signal = signal;
    this.#resolve = resolve;
    this.#reject = reject;
  }

  onConnect(abort: (reason?: Error) => void): void {
    this.#abort = abort;
    if (this.#signal?.aborted) this.#cancel();
    else this.#signal?.addEventListener('abort', this.#cancel);
  }

  onHeaders(status: number, raw: Buffer[], resume: () => void): boolean {
    if (status < 200) return true;
    this.#resume = resume;
    const headers = new Map<string, string>();
    for (let at = 0; at < raw.length; at += 2) {
      const name = String(raw[at]).toLowerCase();
      headers.set(name, headers.has(name) ? `${headers.get(name)},${raw[at + 1]}` : String(raw[at + 1]));
    }
    this.#resolve({ status, headers, chunks: this.#read(), cancel: this.#cancel });
    return true;
  }

  /** Returning false pauses the connection until the reader has caught up. */
  onData(chunk: Buffer): boolean {
    this.#unread.push(chunk);
    this.#unreadBytes += chunk.length;
    this.#wakeReader?.();
    return this.#unreadBytes <= MAX_UNREAD_BYTES;
  }

  onComplete(): void {
    this.#finish({});
  }

  onError(error: Error): void {
    this.#reject(error);
    this.#finish({ error });
  }

  #finish(end: { error?: Error }): void {
    this.#end = end;
    this.#abort = this.#resume = undefined;
    this.#signal?.removeEventListener('abort', this.#cancel);
    this.#wakeReader?.();
  }

  async *#read(): AsyncGenerator<Buffer> {
    try {
      while (this.#unread.length > 0 || !this.#end) {
        if (this.#unread.length === 0) {
          await new Promise<void>((resolve) => (this.#wakeReader = resolve));
          continue;
        }
        const isPaused = this.#unreadBytes > MAX_UNREAD_BYTES;
        const chunk = Buffer.concat(this.#unread.splice(0));
        this.#unreadBytes = 0;
        if (isPaused) this.#resume?.();
        yield chunk;
      }
      if (this.#end.error) throw this.#end.error;
    } finally {
      this.#cancel();
    }
  }
}
