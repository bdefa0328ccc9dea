import type { Redis } from 'ioredis';
import { stringifyJson } from '../../base/json/json.ts';
import { roundUsd } from '../../core/model/usage.ts';
import type { RateState } from '../../providers/throttle.ts';
import type { Hold, Spending } from '../spend/cost-cap.ts';
import { EXPIRY_SECONDS, KEYS } from './protocol.ts';

/** One worker's part of the budget and the rate limits. Only it writes this, whole, so it can also restore it. */
export interface WorkerShare {
  spending: Spending;
  holds: (Hold & { id: number; attempt: string })[];
  /** Requests in flight. */
  requests: { id: number; attempt: string; provider: string }[];
  /** By provider. Of all the workers' copies, that with the highest revision holds. */
  rates: Record<string, RateState & { revision: number }>;
  /** Its oldest call that waits for money, which other workers' calls must not overtake. */
  waiting?: { attempt: string; sinceMs: number } | undefined;
}

/** The coordinator's part. */
export interface RunShare {
  /** False until every worker's share has been restored. No call starts before then. */
  isOpen: boolean;
  /** Before the run was resumed. */
  spentUsd: number;
  /** For each attempt in progress, how many of its reports are in the spend log. */
  logged: Record<string, number>;
  /** Attempts whose trials went to another worker. */
  abandoned: string[];
}

export interface LimitsState {
  version: string;
  /** By Redis's clock, which all machines share. */
  nowMs: number;
  /** Absent if Redis has lost it, or the run is over. */
  run: RunShare | undefined;
  workers: Map<string, WorkerShare>;
}

const COMPARE_AND_SET = `
if (redis.call('HGET', KEYS[1], 'version') or '0') ~= ARGV[1] then return 0 end
redis.call('HSET', KEYS[1], 'version', ARGV[1] + 1, ARGV[2], ARGV[3])
redis.call('EXPIRE', KEYS[1], ${EXPIRY_SECONDS})
return 1`;

/** Never creates the field: after a loss, that would reopen the budget without what the workers had spent. */
const UPDATE_RUN = `
if redis.call('HEXISTS', KEYS[1], 'run') == 0 then return end
redis.call('HSET', KEYS[1], 'run', ARGV[1])
redis.call('EXPIRE', KEYS[1], ${EXPIRY_SECONDS})`;

export async function readLimits(redis: Redis, queue: string): Promise<LimitsState> {
  const [[seconds, micros], fields] = await Promise.all([redis.time(), redis.hgetall(KEYS.limits(queue))]);
  const { version = '0', run, ...workers } = fields;
  return {
    version,
    nowMs: Number(seconds) * 1000 + Number(micros) / 1000,
    run: run === undefined ? undefined : JSON.parse(run),
    workers: new Map(Object.entries(workers).map(([name, share]) => [name, JSON.parse(share)])),
  };
}

/** False, and nothing is written, if any worker has written since `version` was read. */
export async function writeWorkerShare(
  redis: Redis,
  queue: string,
  version: string,
  worker: string,
  share: WorkerShare,
) {
  return (await redis.eval(COMPARE_AND_SET, 1, KEYS.limits(queue), version, worker, stringifyJson(share))) === 1;
}

export async function createLimits(redis: Redis, queue: string, run: RunShare): Promise<void> {
  const key = KEYS.limits(queue);
  await redis.multi().hset(key, 'run', stringifyJson(run)).expire(key, EXPIRY_SECONDS).exec();
}

/** `restored` are copies of the shares of workers that may be dead. A share that is already there is newer. */
export async function writeRunShare(redis: Redis, queue: string, run: RunShare, restored?: LimitsState['workers']) {
  const key = KEYS.limits(queue);
  const commands = redis.multi();
  for (const [worker, share] of restored ?? []) commands.hsetnx(key, worker, stringifyJson(share));
  await commands.eval(UPDATE_RUN, 1, key, stringifyJson(run)).exec();
}

/** The whole run's budget. A call whose attempt was abandoned may still be billed, so it counts as spent. */
export function totalBudget(run: RunShare, shares: Iterable<WorkerShare>): { spending: Spending; holds: Hold[] } {
  const total: Spending = { spentUsd: run.spentUsd, highestExtraUsd: {} };
  const holds: Hold[] = [];
  for (const share of shares) {
    total.spentUsd += share.spending.spentUsd;
    total.refusal ??= share.spending.refusal;
    for (const [kind, usd] of Object.entries(share.spending.highestExtraUsd)) {
      total.highestExtraUsd[kind] = Math.max(usd, total.highestExtraUsd[kind] ?? 0);
    }
    for (const hold of share.holds) {
      if (hold.attempt in run.logged) holds.push(hold);
      else total.spentUsd += hold.expectedUsd;
    }
  }
  return { spending: { ...total, spentUsd: roundUsd(total.spentUsd) }, holds };
}

/** A provider's rate limit, as the next revision, and how many requests it has in flight. */
export function totalRate(run: RunShare, shares: Iterable<WorkerShare>, provider: string) {
  let newest = { sent: 0, revision: 0 };
  let active = 0;
  for (const { rates, requests } of shares) {
    const rate = rates[provider];
    if (rate && rate.revision > newest.revision) newest = rate;
    active += requests.filter((request) => request.provider === provider && request.attempt in run.logged).length;
  }
  return { rate: { ...newest, revision: newest.revision + 1 }, active };
}
