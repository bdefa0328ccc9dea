import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { ConfigError, describeError } from '../../base/error.ts';
import { stringifyJson } from '../../base/json/json.ts';
import { entryOf } from '../../base/maps.ts';
import type { Env } from '../../core/run.ts';
import { DEFAULT_CONCURRENCY } from '../../plan/options.ts';
import { accept } from './assignment.ts';
import { JobRunner } from './job-runner.ts';
import {
  type AnyOffer,
  anyOfferSchema,
  EXPIRY_SECONDS,
  KEYS,
  offerSchema,
  POLL_MS,
  parseMessage,
  SILENT_POLLS,
} from './protocol.ts';
import { briefly, ignore, RedisConnection } from './redis.ts';

export interface WorkerOptions {
  queue: string;
  /** Trials at a time for each run. */
  concurrency?: number;
  cwd?: string;
  env?: Env;
  /** Stops taking trials. Those that have begun are finished. */
  signal: AbortSignal;
  notice?(message: string): void;
}

/** A run that this worker has seen offered. */
interface OfferedRun {
  offerId: string;
  /** The latest renewal. */
  offer: AnyOffer;
  silentPolls: number;
  /** Fires when the coordinator has ended or died. */
  over: AbortController;
  /** Work begins at the first renewal, since a dead coordinator's offer stays in Redis. */
  state: 'seen' | 'working' | 'done';
  runner?: JobRunner | undefined;
}

/** Serves every run that is offered on the queue and matches the files here, until the signal fires. */
export async function serveQueue(given: WorkerOptions): Promise<void> {
  const { concurrency = DEFAULT_CONCURRENCY, cwd = process.cwd(), env = process.env, notice = ignore, signal } = given;
  const options = { ...given, concurrency, cwd, env, notice };
  const connection = await RedisConnection.open(options.queue);
  const runs = new Map<string, OfferedRun>();
  let joined = 0;
  notice(`Waiting for runs at ${connection.name}.`);
  while (!signal.aborted || [...runs.values()].some(({ state }) => state === 'working')) {
    const offers = connection.isUp ? await briefly(connection.redis.hgetall(KEYS.offers)) : undefined;
    // Silence counts only while Redis answers, unless the worker is on its way out.
    for (const run of offers || signal.aborted ? runs.values() : []) {
      if (++run.silentPolls < SILENT_POLLS) continue;
      run.over.abort();
      runs.delete(run.offerId);
      connection.redis.hdel(KEYS.offers, run.offerId).catch(ignore);
    }
    for (const [offerId, text] of Object.entries(offers ?? {})) {
      const offer = parseMessage(anyOfferSchema, text);
      if (!offer) continue;
      const run = entryOf(
        runs,
        offerId,
        (): OfferedRun => ({ offerId, offer, silentPolls: 0, over: new AbortController(), state: 'seen' }),
      );
      if (offer.heartbeat <= run.offer.heartbeat) continue;
      Object.assign(run, { offer, silentPolls: 0 });
      run.runner?.follow(offerSchema.parse(offer));
      if (run.state !== 'seen' || signal.aborted) continue;
      run.state = 'working';
      const name = `${hostname()}-${process.pid}-${++joined}-${offerId.slice(0, 4)}`;
      void work(connection, run, name, options).finally(() => (run.state = 'done'));
    }
    await sleep(POLL_MS);
  }
  connection.redis.disconnect();
}

async function work(connection: RedisConnection, run: OfferedRun, name: string, options: Required<WorkerOptions>) {
  const { cwd, env, signal, concurrency, notice } = options;
  const over = run.over.signal;
  const assignment = await accept(run.offer, { cwd, env, signal: over }).catch(async (error) => {
    const reason = error instanceof ConfigError ? error.message : `the worker failed: ${describeError(error)}`;
    notice(`Refused a run: ${reason}`);
    const key = KEYS.refusals(run.offerId);
    const refusal = stringifyJson({ worker: name, number: 0, request: { type: 'refuse', reason } });
    // Again and again, in case Redis loses it.
    while (!over.aborted && !signal.aborted) {
      await briefly(connection.redis.multi().rpush(key, refusal).expire(key, EXPIRY_SECONDS).exec());
      await sleep(POLL_MS);
    }
  });
  if (!assignment) return;
  notice(`Joined a run as ${name}.`);
  const runner = new JobRunner(connection, name, assignment, concurrency, offerSchema.parse(run.offer).maxCost);
  run.runner = runner;
  const drain = () => runner.drain();
  signal.addEventListener('abort', drain);
  while (!over.aborted && !(signal.aborted && runner.isIdle)) await sleep(POLL_MS / 5);
  signal.removeEventListener('abort', drain);
  run.runner = undefined;
  await runner.close();
  assignment.context.close();
}
