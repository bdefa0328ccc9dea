import { HarnessError } from '../../base/error.ts';
import { Thread, type ThreadOptions } from './thread.ts';

/** A worker costs about 100 ms of CPU and a quick trial about 1 ms, so one is added only when the queue has stalled this long. */
const STALL_MS = 20;
const CLOSED = 'the run has ended';

/** Lends each worker to one borrower at a time, and adds a worker whenever the queue stands still. */
export class Pool {
  readonly #options: ThreadOptions;
  readonly #idle: Thread[] = [];
  readonly #lent = new Set<Thread>();
  readonly #queue: { resolve(thread: Thread): void; reject(error: Error): void }[] = [];
  #stallTimer: NodeJS.Timeout | undefined;
  #isClosed = false;

  constructor(options: ThreadOptions) {
    this.#options = options;
  }

  lease(): Promise<Thread> {
    if (this.#isClosed) return Promise.reject(new HarnessError(CLOSED));
    return new Promise((resolve, reject) => {
      if (this.#queue.push({ resolve, reject }) === 1) this.#serve();
    });
  }

  release(thread: Thread): void {
    // Work that one trial left running must not disturb the next.
    if (thread.isBusy) thread.stop('its trial has ended');
    this.#lent.delete(thread);
    this.#idle.push(thread);
    this.#serve();
  }

  close(): void {
    this.#isClosed = true;
    clearTimeout(this.#stallTimer);
    for (const thread of [...this.#idle, ...this.#lent]) thread.stop(CLOSED);
    for (const { reject } of this.#queue.splice(0)) reject(new HarnessError(CLOSED));
  }

  #serve(mayGrow = this.#lent.size === 0): void {
    clearTimeout(this.#stallTimer);
    if (this.#queue.length === 0) return;
    let thread = this.#idle.pop();
    while (thread?.end) thread = this.#idle.pop();
    if (mayGrow) thread ??= new Thread(this.#options);
    if (thread) {
      this.#lent.add(thread);
      this.#queue.shift()?.resolve(thread);
    }
    if (this.#queue.length === 0) return;
    // A worker that is still loading will soon move the queue; starting another would only slow it down.
    this.#stallTimer = setTimeout(() => this.#serve(![...this.#lent].some((lent) => lent.isLoading)), STALL_MS);
  }
}
