import { setTimeout as sleep } from 'node:timers/promises';
import type { Redis } from 'ioredis';
import { BudgetSpent } from '../../core/model/bill.ts';
import { roundUsd } from '../../core/model/usage.ts';
import type { Release } from '../../core/step-context.ts';
import { adapt, hasRoom } from '../../providers/throttle.ts';
import { admit, type Commit, type CostEstimate, charge, type Hold, type Reservation } from '../spend/cost-cap.ts';
import {
  type RunShare,
  readLimits,
  totalBudget,
  totalRate,
  type WorkerShare,
  writeWorkerShare,
} from './limits-state.ts';
import { ignore } from './redis.ts';

const RETRY_MS = 15;

/** The state that one transaction works on. `shares` includes `own`, which is a draft until it has been written. */
interface Transaction {
  run: RunShare;
  own: WorkerShare;
  shares: WorkerShare[];
  nowMs: number;
}

interface Change {
  /** Edits the draft, and returns what to do once that is written. Undefined to wait for a later transaction. */
  apply(transaction: Transaction): (() => void) | undefined;
  cancel(): void;
}

/** An attempt at a trial, and how many reports it has sent. */
interface Caller {
  id: string;
  reports: readonly unknown[];
}

/** A worker's access to the budget and rate limits in Redis, by optimistic transactions: read, decide, compare-and-set. */
export class WorkerLimits {
  readonly #redis: Redis;
  readonly #worker: string;
  readonly #capUsd: number;
  readonly #changes = new Set<Change>();
  #share: WorkerShare = { spending: { spentUsd: 0, highestExtraUsd: {} }, holds: [], requests: [], rates: {} };
  #queue: string | undefined;
  #lastId = 0;
  #isBusy = false;
  #isClosed = false;

  constructor(redis: Redis, worker: string, capUsd: number) {
    this.#redis = redis;
    this.#worker = worker;
    this.#capUsd = capUsd;
  }

  /** Restores this worker's share in a queue's limits. Undefined suspends all changes. */
  use(queue: string | undefined): void {
    this.#queue = queue;
    void this.flush();
  }

  /** Resolves once every call that has ended is in Redis. */
  flush(): Promise<void> {
    return new Promise((resolve) => this.#submit({ apply: () => resolve, cancel: resolve }));
  }

  reserve(caller: Caller, estimate: CostEstimate): Promise<Reservation | undefined> {
    let sinceMs: number | undefined;
    return new Promise((resolve) => {
      const refuse = () => resolve(undefined);
      this.#beforeCall(caller, refuse, ({ run, own, shares, nowMs }) => {
        sinceMs ??= nowMs;
        const waiting = { attempt: caller.id, sinceMs };
        const isBehind = shares.some(
          ({ waiting: other }) => other && other.attempt in run.logged && other.sinceMs < waiting.sinceMs,
        );
        const { spending, holds } = totalBudget(run, shares);
        const answer = isBehind ? 'wait' : admit(this.#capUsd, spending, holds, estimate);
        own.spending.refusal = spending.refusal;
        if (answer === 'refused') return refuse;
        if (answer === 'wait') {
          if (!own.waiting || waiting.sinceMs < own.waiting.sinceMs) own.waiting = waiting;
          return undefined;
        }
        const hold = { ...answer.hold, id: ++this.#lastId, attempt: caller.id };
        own.holds.push(hold);
        return () => resolve({ limitUsd: answer.limitUsd, commit: this.#commitOf(hold) });
      });
    });
  }

  enter(caller: Caller, provider: string): Promise<Release> {
    return new Promise((resolve, reject) => {
      // This error ends a trial without a further request, which is what an abandoned attempt needs too.
      const refuse = () => reject(new BudgetSpent());
      this.#beforeCall(caller, refuse, ({ run, own, shares, nowMs }) => {
        const { rate, active } = totalRate(run, shares, provider);
        if (!hasRoom(rate, active, nowMs)) return undefined;
        const id = ++this.#lastId;
        const number = ++rate.sent;
        own.rates[provider] = rate;
        own.requests.push({ id, attempt: caller.id, provider });
        return () => resolve(this.#leaveOf(id, provider, number));
      });
    });
  }

  close(): void {
    this.#isClosed = true;
    for (const change of this.#changes) change.cancel();
    this.#changes.clear();
  }

  #commitOf(hold: Hold & { id: number }): Commit {
    return (costUsd, wasCutShort) =>
      this.#afterCall(({ run, own, shares }) => {
        own.holds = own.holds.filter(({ id }) => id !== hold.id);
        const { spending } = totalBudget(run, shares);
        const othersUsd = spending.spentUsd - own.spending.spentUsd;
        charge(this.#capUsd, spending, hold, costUsd, wasCutShort);
        own.spending = { ...spending, spentUsd: roundUsd(spending.spentUsd - othersUsd) };
      });
  }

  #leaveOf(id: number, provider: string, number: number): Release {
    return (outcome) =>
      this.#afterCall(({ run, own, shares, nowMs }) => {
        const { rate, active } = totalRate(run, shares, provider);
        adapt(rate, { number, outcome }, active, nowMs);
        own.rates[provider] = rate;
        own.requests = own.requests.filter((request) => request.id !== id);
      });
  }

  /** A call waits until its attempt's earlier replies are in the spend log, so a dead coordinator stops all spending. */
  #beforeCall({ id, reports }: Caller, refuse: () => void, decide: Change['apply']): void {
    const apply: Change['apply'] = (transaction) => {
      const { isOpen, logged, abandoned } = transaction.run;
      if (abandoned.includes(id)) return refuse;
      return isOpen && logged[id] === reports.length ? decide(transaction) : undefined;
    };
    this.#submit({ apply, cancel: refuse });
  }

  #afterCall(edit: (transaction: Transaction) => void): void {
    const apply: Change['apply'] = (transaction) => {
      edit(transaction);
      return ignore;
    };
    this.#submit({ apply, cancel: ignore });
  }

  #submit(change: Change): void {
    if (this.#isClosed) change.cancel();
    else this.#changes.add(change);
    if (!this.#isBusy) void this.#applyAll();
  }

  async #applyAll(): Promise<void> {
    this.#isBusy = true;
    while (this.#changes.size > 0) {
      // The random wait keeps two workers from colliding again.
      if (!(await this.#transact().catch(ignore))) await sleep(RETRY_MS * (0.5 + Math.random()));
    }
    this.#isBusy = false;
  }

  /** Whether any change was made. */
  async #transact(): Promise<boolean> {
    const queue = this.#queue;
    if (queue === undefined) return false;
    const { version, run, workers, nowMs } = await readLimits(this.#redis, queue);
    if (!run || queue !== this.#queue) return false;
    const stored = workers.get(this.#worker);
    const own: WorkerShare = { ...structuredClone(this.#share), waiting: undefined };
    const transaction = { run, own, shares: [...workers.set(this.#worker, own).values()], nowMs };
    const made = [...this.#changes].flatMap((change) => {
      const finish = change.apply(transaction);
      return finish ? { change, finish } : [];
    });
    if (made.length === 0 && own.waiting?.sinceMs === stored?.waiting?.sinceMs) return false;
    if (!(await writeWorkerShare(this.#redis, queue, version, this.#worker, own))) return false;
    this.#share = own;
    for (const { change, finish } of made) {
      this.#changes.delete(change);
      finish();
    }
    return made.length > 0;
  }
}
