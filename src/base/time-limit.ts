import { type Context, createContext, Script } from 'node:vm';
import { HarnessError } from './error.ts';
import { isRecord } from './json/json.ts';

/** The time limit for one match of a user's regular expression. */
export const PATTERN_LIMIT_MS = 1000;

let runner: { script: Script; context: Context } | undefined;

/** Runs synchronous `work`, and throws `HarnessError` once it has taken `limitMs`. Each call starts a watchdog thread. */
export function withinTimeLimit<T>(what: string, limitMs: number, work: () => T): T {
  runner ??= { script: new Script('work()'), context: createContext() };
  runner.context.work = work;
  try {
    return runner.script.runInContext(runner.context, { timeout: limitMs }) as T;
  } catch (error) {
    if (!isRecord(error) || error.code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
    throw new HarnessError(`${what} did not finish within the limit of ${limitMs / 1000} s`);
  } finally {
    runner.context.work = undefined;
  }
}
