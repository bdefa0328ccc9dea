import { describeError, HarnessError } from '../../base/error.ts';
import { entryOf } from '../../base/maps.ts';
import type { Leave } from '../../core/step-context.ts';
import { type TrialRecord, trialKey } from '../../core/trial.ts';
import type { PlannedTrial } from '../../plan/plan.ts';
import { checkRow, checkTranscript } from '../../store/schemas.ts';
import type { SpendLog } from '../../store/spend-log.ts';
import type { Commit } from '../spend/cost-cap.ts';
import type { SharedLimits } from '../spend/shared-limits.ts';
import { type Brief, type Request, SILENT_BEATS } from './protocol.ts';
import type { Recordings } from './recordings.ts';

/** A trial that is out with the workers. */
export interface Ticket {
  trial: PlannedTrial;
  rivals: Brief['rivals'];
  resolve(record: TrialRecord | undefined): void;
  reject(error: Error): void;
  holder?: Hand | undefined;
}

/** A worker, as the run's process knows it. */
interface Hand {
  silentBeats: number;
  /** By request number, and kept for a while after they commit, for a request that is sent again. */
  answers: Map<number, { value: Promise<unknown>; age: number | undefined }>;
  settles: Map<number, Commit>;
  leaves: Map<number, Leave>;
}

const ANSWER_BEATS = 600;

/** Answers the workers. The budget, the rate limit and who holds which trial live here, so Redis may lose everything. */
export class Desk {
  readonly tickets = new Map<number, Ticket>();
  readonly refusals = new Map<string, string>();
  readonly #hands = new Map<string, Hand>();
  readonly #limits: SharedLimits;
  readonly #spendLog: SpendLog;
  readonly #recordings: Recordings;
  readonly #notice: (message: string) => void;

  constructor(limits: SharedLimits, spendLog: SpendLog, recordings: Recordings, notice: (message: string) => void) {
    this.#limits = limits;
    this.#spendLog = spendLog;
    this.#recordings = recordings;
    this.#notice = notice;
  }

  get workerCount(): number {
    return [...this.#hands.values()].filter(isAlive).length;
  }

  answer(worker: string, number: number, request: Request): Promise<unknown> | undefined {
    if (request.type === 'refuse') {
      if (!this.refusals.has(worker)) this.#notice(`Worker ${worker} refuses the run: ${request.reason}`);
      this.refusals.set(worker, request.reason);
      return undefined;
    }
    const hand = entryOf(this.#hands, worker, () => {
      this.#notice(`Worker ${worker} has joined.`);
      return { silentBeats: 0, answers: new Map(), settles: new Map(), leaves: new Map() };
    });
    hand.silentBeats = 0;
    if (request.type === 'beat') return undefined;
    return entryOf(hand.answers, number, () => {
      const value = this.#serve(hand, number, request).catch((error) => this.#fail(worker, describeError(error)));
      const answer = { value, age: undefined as number | undefined };
      void value.then(() => (answer.age = 0));
      return answer;
    }).value;
  }

  /** One beat in which Redis answered. Takes back what a silent worker holds. */
  beat(): void {
    for (const [worker, hand] of this.#hands) {
      for (const [number, answer] of hand.answers) {
        if (answer.age !== undefined && ++answer.age > ANSWER_BEATS) hand.answers.delete(number);
      }
      if (++hand.silentBeats === SILENT_BEATS) this.#notice(`Worker ${worker} is gone; others take its trials.`);
      if (!isAlive(hand)) this.#takeBack(hand);
    }
  }

  #takeBack(hand: Hand): void {
    for (const commit of hand.settles.values()) commit(undefined);
    for (const leave of hand.leaves.values()) leave();
    hand.settles.clear();
    hand.leaves.clear();
    for (const ticket of this.tickets.values()) {
      if (ticket.holder !== hand) continue;
      ticket.holder = undefined;
      this.#limits.note({ key: trialKey(ticket.trial.id), dropped: true });
    }
  }

  async #serve(hand: Hand, number: number, request: Exclude<Request, { type: 'beat' | 'refuse' }>): Promise<unknown> {
    switch (request.type) {
      case 'begin':
        return this.#begin(hand, request.order);
      case 'note': {
        const { entry } = request;
        const holds = ({ holder, trial }: Ticket) => holder === hand && trialKey(trial.id) === entry.key;
        // A worker that was taken for dead may still be paying.
        return this.#limits.note([...this.tickets.values()].some(holds) ? entry : { paid: entry.paid });
      }
      case 'reserve': {
        const reservation = await this.#limits.reserve?.(request.estimate);
        if (reservation) hand.settles.set(number, reservation.commit);
        return reservation && { lease: number, limitUsd: reservation.limitUsd };
      }
      case 'commit':
        return take(hand.settles, request.lease)?.(request.costUsd, request.wasCutShort);
      case 'enter':
        hand.leaves.set(number, await this.#limits.enter(request.provider));
        return number;
      case 'leave':
        return take(hand.leaves, request.lease)?.(request.outcome);
      case 'finish':
        return this.#finish(hand, request);
      case 'crash':
        throw new Error(request.message);
    }
  }

  #begin(hand: Hand, order: number): Brief | undefined {
    const ticket = this.tickets.get(order);
    if (!ticket || ticket.holder) return undefined;
    ticket.holder = hand;
    const { id } = ticket.trial;
    const saved = this.#spendLog.repliesOf(trialKey(id));
    return { id, saved, recordings: this.#recordings.read(id), rivals: ticket.rivals };
  }

  #finish(hand: Hand, sent: Extract<Request, { type: 'finish' }>): void {
    const ticket = this.tickets.get(sent.order);
    if (ticket?.holder !== hand) return;
    const record = { row: checkRow(sent.row, {}), events: checkTranscript(sent, {}).events, startedAt: sent.startedAt };
    if (trialKey(record.row) !== trialKey(ticket.trial.id)) throw new Error('it sent the row of another trial');
    this.#recordings.write(ticket.trial.id, sent.recordings);
    this.tickets.delete(sent.order);
    ticket.resolve(record);
  }

  #fail(worker: string, message: string): void {
    for (const ticket of this.tickets.values()) ticket.reject(new HarnessError(`Worker ${worker}: ${message}`));
    this.tickets.clear();
  }
}

function isAlive({ silentBeats }: Hand): boolean {
  return silentBeats < SILENT_BEATS;
}

function take<T>(leases: Map<number, T>, lease: number): T | undefined {
  const found = leases.get(lease);
  leases.delete(lease);
  return found;
}
