import type { SharedLimits } from '../spend/shared-limits.ts';
import { answerSchema, BEAT_MS, grantSchema, parseMessage, type Request } from './protocol.ts';
import type { Link } from './redis.ts';

const REPEAT_BEATS = 4;

/** A worker's line to the run's process. Each request is sent until it is answered, and done only once. */
export class Caller {
  readonly #link: Link;
  readonly #session: string;
  readonly #name: string;
  readonly #pending = new Map<number, { request: Request; beats: number; resolve(value: unknown): void }>();
  readonly #stopListening: () => void;
  readonly #timer: NodeJS.Timeout;
  #count = 0;
  #isClosed = false;

  constructor(link: Link, session: string, name: string) {
    this.#link = link;
    this.#session = session;
    this.#name = name;
    this.#stopListening = link.listen(name, (text) => {
      const answer = parseMessage(answerSchema, text);
      if (!answer) return;
      this.#pending.get(answer.number)?.resolve(answer.value);
      this.#pending.delete(answer.number);
    });
    this.#timer = setInterval(() => {
      this.#post(0, { type: 'beat' });
      for (const [number, one] of this.#pending) if (++one.beats % REPEAT_BEATS === 0) this.#post(number, one.request);
    }, BEAT_MS);
  }

  /** Gives undefined once the line is closed. */
  ask(request: Request): Promise<unknown> {
    if (this.#isClosed) return Promise.resolve(undefined);
    const number = ++this.#count;
    this.#post(number, request);
    return new Promise((resolve) => this.#pending.set(number, { request, beats: 0, resolve }));
  }

  /** The run's limits, for one trial. Its spendLog entries must have arrived before its row is sent. */
  limits(notes: Promise<unknown>[]): SharedLimits {
    return {
      note: (entry) => void notes.push(this.ask({ type: 'note', entry })),
      reserve: async (estimate) => {
        const granted = grantSchema.safeParse(await this.ask({ type: 'reserve', estimate })).data;
        if (!granted) return undefined;
        const { lease, limitUsd } = granted;
        return {
          limitUsd,
          commit: (costUsd, wasCutShort) => void this.ask({ type: 'commit', lease, costUsd, wasCutShort }),
        };
      },
      enter: async (provider) => {
        const lease = Number(await this.ask({ type: 'enter', provider }));
        return (outcome) => void this.ask({ type: 'leave', lease, outcome });
      },
    };
  }

  close(): void {
    this.#isClosed = true;
    clearInterval(this.#timer);
    this.#stopListening();
    for (const { resolve } of this.#pending.values()) resolve(undefined);
    this.#pending.clear();
  }

  #post(number: number, request: Request): void {
    this.#link.post(this.#session, { worker: this.#name, number, request });
  }
}
