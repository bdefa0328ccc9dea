import childProcess from 'node:child_process';
import { syncBuiltinESMExports } from 'node:module';
import { isRecord } from '../../base/json/json.ts';
import { LONGEST_TIMER_MS } from '../../core/step-context.ts';

/**
 * A thread inside `execSync` cannot be ended, and Node does not exit before its threads do. So in a worker, whose
 * built-in modules are its own, such calls get a `timeout`. `remainingMs` is asked as each call begins.
 */
export function limitBlockingCalls(remainingMs: () => number): void {
  for (const name of ['execSync', 'execFileSync', 'spawnSync'] as const) {
    const call = childProcess[name] as (...args: unknown[]) => unknown;
    const limited = (...given: unknown[]) => {
      const args = given.filter((argument, index) => index === 0 || (argument ?? undefined) !== undefined);
      const options = args.length > 1 && isRecord(args.at(-1)) ? (args.pop() as Record<string, unknown>) : {};
      const timeout = Math.min(Math.max(1, Math.ceil(remainingMs())), LONGEST_TIMER_MS);
      const endsSooner = Number(options.timeout) > 0 && Number(options.timeout) <= timeout;
      return call(...args, endsSooner ? options : { ...options, timeout, killSignal: 'SIGKILL' });
    };
    Object.assign(childProcess, { [name]: limited });
  }
  syncBuiltinESMExports();
}
