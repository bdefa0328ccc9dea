import { appendFileSync, closeSync, existsSync, openSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { ConfigError, describeError, HarnessError } from '../base/error.ts';
import { isRecord, stringifyJson } from '../base/json/json.ts';
import { readJsonLines } from '../base/lines.ts';
import { replaceFile } from '../base/replace-file.ts';
import type { ModelReply } from '../core/model/model.ts';
import { addOutlay, NO_OUTLAY, type Outlay, outlaySchema } from '../core/model/spend.ts';
import { type TrialId, trialKey } from '../core/trial.ts';
import { RUN_FILES } from './layout.ts';

export const savedReplySchema = z.object({
  /** A hash of the request. */
  request: z.string(),
  isJudge: z.boolean(),
  durationMs: z.number(),
  reply: z.custom<ModelReply>((reply) => isRecord(reply) && isRecord(reply.message)),
});
export type SavedReply = z.infer<typeof savedReplySchema>;

export const entrySchema = z.object({
  /** The trial. Absent for what earlier sittings carried forward. */
  key: z.string().optional(),
  paid: outlaySchema.optional(),
  saved: savedReplySchema.optional(),
  /** A saved reply was used, so its price now belongs to the trial's row. */
  reused: outlaySchema.optional(),
  /** The attempt so far will have no row. */
  dropped: z.literal(true).optional(),
});
export type Entry = z.infer<typeof entrySchema>;

interface Account {
  paid: Outlay;
  replies: SavedReply[];
}

/**
 * `ledger.jsonl`: each paid reply, written as it arrives. However a run ends, its money can be totalled, and a trial
 * that was cut off need not pay for its replies again.
 */
export class Ledger {
  /** What was spent on attempts that have no row. */
  carried: Outlay = NO_OUTLAY;
  readonly #path: string;
  readonly #open = new Map<string, Account>();
  #file: number | undefined;
  #failure: HarnessError | undefined;

  constructor(dir: string) {
    this.#path = join(dir, RUN_FILES.ledger);
  }

  /** A failed write waits for `check`, so that the trial which paid can still end and be saved. */
  add(entry: Entry): void {
    this.#apply(entry);
    if (this.#failure) return;
    try {
      this.#file ??= openSync(this.#path, 'a');
      appendFileSync(this.#file, `${stringifyJson(entry)}\n`);
    } catch (error) {
      this.#failure = new HarnessError(`Cannot write ${this.#path}: ${describeError(error)}.`);
    }
  }

  check(): void {
    if (this.#failure) throw this.#failure;
  }

  repliesOf(key: string): SavedReply[] {
    return [...(this.#open.get(key)?.replies ?? [])];
  }

  /** The trial has its row. */
  close(id: TrialId): void {
    if (this.#open.size > 0) this.#open.delete(trialKey(id));
  }

  /** Whether it has seen the calls of a trial that has no row. */
  knows(key: string): boolean {
    return this.#open.has(key);
  }

  /** Gives up every attempt that has no row, once no more can come. */
  dropOpen(): void {
    for (const key of this.#open.keys()) this.#apply({ key, dropped: true });
    if (this.#file !== undefined) closeSync(this.#file);
    this.#file = undefined;
  }

  /** Takes up an earlier sitting's file. `mayReuse` chooses the replies that unfinished trials keep. */
  async load(isKept: (key: string) => boolean, mayReuse: (key: string, reply: SavedReply) => boolean): Promise<void> {
    if (!existsSync(this.#path)) return;
    for await (const { value, line } of readJsonLines(this.#path, { onTorn() {} })) {
      const entry = entrySchema.safeParse(value).data;
      if (!entry) throw new ConfigError([{ file: this.#path, line, message: 'damaged entry' }]);
      const { key = '', saved } = entry;
      this.#apply({ ...entry, saved: saved && !isKept(key) && mayReuse(key, saved) ? saved : undefined });
    }
    for (const key of this.#open.keys()) if (isKept(key)) this.#open.delete(key);
    this.dropOpen();
  }

  /** Leaves only what a later sitting needs. Every open attempt must have been dropped. */
  compact(): void {
    const entries: Entry[] = [...this.#open].flatMap(([key, { replies }]) => replies.map((saved) => ({ key, saved })));
    if (this.retried) entries.push({ paid: this.retried });
    const lines = entries.map((entry) => `${stringifyJson(entry)}\n`);
    if (lines.length > 0) replaceFile(this.#path, lines);
    else rmSync(this.#path, { force: true });
  }

  /** `carried`, unless that is nothing. */
  get retried(): Outlay | undefined {
    const { usage, cost_usd, paid_usd } = this.carried;
    return usage.input + usage.output > 0 || cost_usd !== 0 || paid_usd !== 0 ? this.carried : undefined;
  }

  carry(outlay: Outlay): void {
    this.carried = addOutlay(this.carried, outlay);
  }

  #apply({ key, paid = NO_OUTLAY, saved, reused, dropped }: Entry): void {
    if (key === undefined) {
      this.carry(paid);
      return;
    }
    const account: Account = this.#open.get(key) ?? { paid: NO_OUTLAY, replies: [] };
    this.#open.set(key, account);
    account.paid = addOutlay(account.paid, reused ?? paid);
    if (saved) account.replies.push(saved);
    if (reused) this.carried = addOutlay(this.carried, reused, -1);
    if (!dropped) return;
    this.carry(account.paid);
    account.paid = NO_OUTLAY;
  }
}
