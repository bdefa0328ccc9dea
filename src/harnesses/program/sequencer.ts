import { setImmediate as nextTick } from 'node:timers/promises';
import { DriftError } from '../../base/error.ts';
import type { JsonObject } from '../../base/json/json.ts';
import type { Journal, LiveStep, StepKind, StepResult, Steps } from '../../core/journal.ts';

/** Something that the program has done, waiting for its turn. */
export interface Arrival {
  kind: 'request' | 'call' | 'permit' | 'exit';
  /** Tells it from others of its kind, by content alone. */
  label?: string;
  /** Between its steps it may wait for nothing else, or the order of steps would depend on timing. */
  handle(): void | Promise<void>;
  /** Explains a replay that it cuts short better than drift would. */
  crash?: Error | undefined;
}

interface Waiting {
  key: string;
  arrival: Arrival;
  /** Model steps that were under way when it came. */
  after: string[];
}

interface Flight {
  isModel: boolean;
  hasLanded: boolean;
  finish(): Promise<void>;
}

export type Wait = { ended: 'done' } | { ended: 'timeout' | 'interrupted'; idleMs: number };

/** How much later than recorded an arrival may be, while another waits, before the replay takes that one instead. */
const PATIENCE_MS = 5000;

/**
 * A journal for a program that does things at once. Its requests, and the ends of the steps that they start, are
 * handled one at a time, in an order that is itself recorded. Steps still overlap, and a replay meets the same race
 * with the same winner.
 */
export class Sequencer implements Journal {
  nowMs = 0;
  readonly #journal: Journal;
  readonly #interrupt: AbortSignal;
  readonly #waiting: Waiting[] = [];
  readonly #flights = new Map<string, Flight>();
  #steps = 0;
  #failure: { error: unknown } | undefined;
  #wake = () => {};

  constructor(journal: Journal, interrupt: AbortSignal) {
    this.#journal = journal;
    this.#interrupt = interrupt;
  }

  get interrupted(): boolean {
    return this.#journal.interrupted || this.#interrupt.aborted;
  }

  post(arrival: Arrival): void {
    // A program may act on half a stream. A replay sends the reply whole, so there that can only come afterwards.
    const models = [...this.#flights].flatMap(([key, { isModel }]) => (isModel ? [key] : []));
    const key = arrival.label ? `${arrival.kind} ${arrival.label}` : arrival.kind;
    this.#waiting.push({ key, arrival, after: arrival.kind === 'request' ? [] : models });
    this.#wake();
  }

  step<K extends StepKind>(kind: K, input: Steps[K]['input'], live: LiveStep<K>, timeoutMs?: number) {
    const startMs = this.nowMs;
    const running = this.#journal.step(kind, input, live, timeoutMs);
    return new Promise<StepResult<Steps[K]['output']>>((resolve) => {
      const finish = async () => {
        const result = await running;
        this.nowMs = Math.max(this.nowMs, startMs + result.durationMs);
        resolve(result);
      };
      const flight = { isModel: kind === 'model', hasLanded: false, finish };
      this.#flights.set(`end of ${kind} ${++this.#steps}`, flight);
      running.then(() => {
        flight.hasLanded = true;
        this.#wake();
      }, this.#fail);
    });
  }

  /** Handles the next arrival. `facts` are held against the recording's. */
  async next(remainingMs: number, facts: JsonObject = {}): Promise<Wait> {
    // Steps under way have their own deadlines, which stand still during backoff.
    const timeoutMs = this.#flights.size > 0 ? Number.POSITIVE_INFINITY : Math.max(0, remainingMs);
    const result = await this.#journal.step('wait', facts, ({ signal }) => this.#first(signal), timeoutMs);
    if (result.ended !== 'done') {
      this.nowMs += result.durationMs;
      return { ended: result.ended, idleMs: result.durationMs };
    }
    const { next } = result.value;
    if (this.#flights.has(next)) {
      await this.#finish(next);
      return { ended: 'done' };
    }
    this.nowMs += result.durationMs;
    const waiting = await this.#claim(next, result.durationMs, remainingMs);
    if (!waiting) return { ended: this.interrupted ? 'interrupted' : 'timeout', idleMs: Number.POSITIVE_INFINITY };
    this.#waiting.splice(this.#waiting.indexOf(waiting), 1);
    Promise.resolve(waiting.arrival.handle()).catch(this.#fail);
    await this.#settle();
    return { ended: 'done' };
  }

  /** Sees the steps under way to their end: they may have been paid for, and a recording must hold their answers. */
  async drain(): Promise<void> {
    for (const key of this.#flights.keys()) await this.#finish(key);
  }

  readonly #fail = (error: unknown): void => {
    this.#failure ??= { error };
    this.#wake();
  };

  async #finish(key: string): Promise<void> {
    await this.#flights.get(key)?.finish();
    this.#flights.delete(key);
    await this.#settle();
  }

  /** Lets whatever was set going reach its next step. */
  async #settle(): Promise<void> {
    await nextTick();
    if (this.#failure) throw this.#failure.error;
  }

  async #first(signal: AbortSignal): Promise<{ next: string }> {
    while (!signal.aborted) {
      if (this.#failure) throw this.#failure.error;
      const landed = [...this.#flights].find(([, flight]) => flight.hasLanded)?.[0];
      const next = landed ?? this.#waiting.find(({ after }) => !after.some((key) => this.#flights.has(key)))?.key;
      if (next) return { next };
      await new Promise<void>((resolve) => (this.#wake = resolve));
    }
    return { next: '' };
  }

  /** Live, it is there already. Undefined when the program has done nothing for the rest of the trial's time. */
  async #claim(key: string, recordedMs: number, remainingMs: number): Promise<Waiting | undefined> {
    const startedAt = performance.now();
    const patienceMs = PATIENCE_MS + 2 * recordedMs;
    while (!this.interrupted) {
      const found = this.#waiting.find((waiting) => waiting.key === key);
      if (found) return found;
      const waitedMs = performance.now() - startedAt;
      const [other] = this.#waiting;
      const exit = this.#waiting.find(({ arrival }) => arrival.kind === 'exit');
      if (exit?.arrival.crash) throw exit.arrival.crash;
      if (other && (exit || waitedMs > patienceMs)) {
        // The step that it leads to can say which field differs.
        const alike = this.#waiting.find(({ arrival }) => key.startsWith(arrival.kind));
        if (alike) return alike;
        const diff = `- recorded: ${key}\n+ now:      ${other.key}`;
        throw new DriftError('the agent takes another step than the recording', { diff });
      }
      if (waitedMs > Math.max(remainingMs, patienceMs)) break;
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
        setTimeout(resolve, 100).unref();
      });
    }
    return undefined;
  }
}
