import type { BetaManagedAgentsStreamSessionEvents as StreamEvent } from '@anthropic-ai/sdk/resources/beta/sessions/events';
import { describeError } from '../../base/error.ts';
import { restoreLongIntegers } from '../../base/json/integers.ts';
import { ProviderError } from '../../providers/provider-error.ts';
import { isWanted } from './events.ts';
import { PATIENCE_MS, type Service } from './service.ts';

/** A session's events, each once and in order, however often the stream breaks. */
export class Feed {
  readonly #service: Service;
  readonly #sessionId: string;
  readonly #closed: AbortSignal;
  readonly #seen = new Set<string>();
  #missed: StreamEvent[] = [];
  #stream: AsyncIterator<StreamEvent> | undefined;
  /** Set from a break in the stream until the history has been read again. */
  isBroken = false;

  constructor(service: Service, sessionId: string, closed: AbortSignal) {
    this.#service = service;
    this.#sessionId = sessionId;
    this.#closed = closed;
  }

  /** Throws `ProviderError` when the retries run out. */
  next(): Promise<StreamEvent> {
    return this.#service.persist(async () => {
      while (true) {
        const event = this.#missed.shift() ?? (await this.#read());
        if (!event || !('id' in event) || this.#seen.has(event.id)) continue;
        this.#seen.add(event.id);
        if (isWanted(event.type)) return restoreLongIntegers(event);
      }
    }, this.#closed);
  }

  /** A stream starts at the present. It is opened before the history is read, so that no event falls between them. */
  async #connect(): Promise<void> {
    const { events } = this.#service.sessions;
    const options = { signal: AbortSignal.any([this.#closed]) };
    const stream = await events.stream(this.#sessionId, {}, options);
    const history: StreamEvent[] = [];
    try {
      for await (const event of events.list(this.#sessionId, { order: 'asc' }, options)) history.push(event);
    } catch (error) {
      stream.controller.abort();
      throw error;
    }
    this.#missed = history;
    this.#stream = stream[Symbol.asyncIterator]();
  }

  async #read(): Promise<StreamEvent | undefined> {
    if (!this.#stream) {
      this.isBroken = true;
      await this.#connect();
      this.isBroken = false;
      return undefined;
    }
    const since = performance.now();
    const read = await this.#stream.next().catch(describeError);
    if (typeof read !== 'string' && !read.done) return read.value;
    this.#stream = undefined;
    // A long silence may be a slow tool or a dead connection. Reopen and read the history, at no retry.
    this.isBroken = performance.now() - since < PATIENCE_MS / 2;
    if (!this.isBroken && !this.#closed.aborted) return undefined;
    throw new ProviderError(
      'transient',
      `the event stream ${typeof read === 'string' ? `broke: ${read}` : 'ended early'}`,
    );
  }
}
