/** A registered symbol, since the app may have its own copy of this package. */
export const RECORDER = Symbol.for('retake-evals.recorder');

export type Recorder = (name: string, args: unknown[], run: () => unknown) => Promise<unknown>;

/**
 * Under `agent.app`, stores the arguments and the result of each call, and on replay gives the result without running
 * `fn`. Both must be JSON. Anywhere else it only calls `fn`.
 */
export function recorded<Args extends unknown[], Result>(
  name: string,
  fn: (...args: Args) => Result | Promise<Result>,
): (...args: Args) => Promise<Result> {
  return async function (this: unknown, ...args) {
    const record: Recorder | undefined = Reflect.get(globalThis, RECORDER);
    const run = () => fn.apply(this, args);
    return record ? (record(name, args, run) as Promise<Result>) : run();
  };
}
