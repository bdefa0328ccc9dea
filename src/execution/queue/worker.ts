import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { ConfigError, describeError } from '../../base/error.ts';
import { entryOf } from '../../base/maps.ts';
import type { Env } from '../../core/run.ts';
import { DEFAULT_CONCURRENCY } from '../../plan/options.ts';
import { accept, playJob } from './assignment.ts';
import { type AnyOffer, anyOfferSchema, BEAT_MS, KEYS, PREFIX, parseMessage, SILENT_BEATS } from './protocol.ts';
import { briefly, ignore, Link } from './redis.ts';
import { Caller } from './rpc-client.ts';

export interface WorkerOptions {
  queue: string;
  /** Trials at a time for each run. */
  concurrency?: number;
  cwd?: string;
  env?: Env;
  /** Stops taking trials. Those in hand are finished. */
  signal: AbortSignal;
  notice?(message: string): void;
}

/** One run that this worker has seen offered. */
interface Shift {
  beat: number;
  silentBeats: number;
  over: AbortController;
  /** Begun once the offer has shown a sign of life. */
  working?: Promise<unknown>;
  isDone?: boolean;
}

/** Serves every run that is offered on the queue and matches the files here, until the signal fires. */
export async function serveQueue(given: WorkerOptions): Promise<void> {
  const { concurrency = DEFAULT_CONCURRENCY, cwd = process.cwd(), env = process.env, notice = ignore, signal } = given;
  const options = { ...given, concurrency, cwd, env, notice };
  const link = await Link.open(options.queue);
  const shifts = new Map<string, Shift>();
  let joined = 0;
  notice(`Waiting for runs at ${link.name}.`);
  while (!signal.aborted || [...shifts.values()].some(({ working, isDone }) => working && !isDone)) {
    const offers = link.isUp ? await briefly(link.redis.hgetall(KEYS.offers)) : undefined;
    // Silence counts only while Redis answers, unless the worker is on its way out.
    for (const [session, shift] of offers || signal.aborted ? shifts : []) {
      if (++shift.silentBeats < SILENT_BEATS) continue;
      shift.over.abort();
      shifts.delete(session);
      link.redis.hdel(KEYS.offers, session).catch(ignore);
    }
    for (const [session, text] of Object.entries(offers ?? {})) {
      const offer = parseMessage(anyOfferSchema, text);
      if (!offer) continue;
      const shift = entryOf(shifts, session, () => ({ beat: offer.beat, silentBeats: 0, over: new AbortController() }));
      if (offer.beat === shift.beat) continue;
      Object.assign(shift, { beat: offer.beat, silentBeats: 0 });
      if (shift.working || signal.aborted) continue;
      const name = `${hostname()}-${process.pid}-${++joined}-${session.slice(0, 4)}`;
      const run = { link, session, name, offer, over: shift.over.signal };
      shift.working = work(run, options).finally(() => (shift.isDone = true));
    }
    await sleep(BEAT_MS);
  }
  link.redis.disconnect();
}

interface Run {
  link: Link;
  session: string;
  name: string;
  offer: AnyOffer;
  /** Fires when the run's process has ended or died. */
  over: AbortSignal;
}

async function work({ link, session, name, offer, over }: Run, options: Required<WorkerOptions>): Promise<void> {
  const { cwd, env, signal, concurrency, notice } = options;
  const ending = AbortSignal.any([over, signal]);
  const assignment = await accept(offer, { cwd, env, signal: over }).catch(async (error) => {
    const reason = error instanceof ConfigError ? error.message : `the worker failed: ${describeError(error)}`;
    notice(`Refused a run: ${reason}`);
    while (!ending.aborted) {
      link.post(session, { worker: name, number: 0, request: { type: 'refuse', reason } });
      await sleep(BEAT_MS);
    }
  });
  if (!assignment) return;
  notice(`Joined a run as ${name}.`);
  const caller = new Caller(link, session, name);
  over.addEventListener('abort', () => caller.close());
  const inHand = new Set<Promise<unknown>>();
  const play = async ({ data }: { data: number }) => {
    if (ending.aborted) return;
    const job = playJob(data, assignment, caller).catch((error) =>
      caller.ask({ type: 'crash', message: assignment.context.redactor.text(describeError(error)) }),
    );
    inHand.add(job);
    await job;
    inHand.delete(job);
  };
  // The run's process offers a dead worker's trials again, so BullMQ need not look for them.
  const settings = {
    connection: link.redis,
    prefix: PREFIX,
    concurrency,
    skipStalledCheck: true,
    runRetryDelay: BEAT_MS,
  };
  const worker = new link.bull.Worker(session, play, { ...settings, drainDelay: 1 }).on('error', ignore);
  if (!ending.aborted) await new Promise((resolve) => ending.addEventListener('abort', resolve));
  await Promise.all(inHand);
  await briefly(worker.close(true));
  caller.close();
  assignment.context.close();
}
