import { HarnessError } from './error.ts';

const waiting = new Set<(why: string) => void>();

/** Only the newest wait fails, since an older one may be waiting for it. The next turn of the loop checks again. */
function failNewest(): void {
  setImmediate(() => [...waiting].at(-1)?.('waits for a promise that can never resolve'));
}

/** For a command that must end, since a module's timer can keep a wait from ever looking stalled. */
export function abandonWaits(): void {
  for (const fail of [...waiting]) fail('did not end after the interrupt');
}

/**
 * Waits for a user's code in this thread, and throws `HarnessError` once nothing is left that could end the wait.
 * Node would otherwise exit there, silently and with code 0.
 */
export function unlessStalled<T>(what: string, work: T | Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const forget = () => {
      waiting.delete(fail);
      if (waiting.size === 0) process.off('beforeExit', failNewest);
    };
    const fail = (why: string) => {
      forget();
      reject(new HarnessError(`${what} ${why}`));
    };
    if (waiting.size === 0) process.on('beforeExit', failNewest);
    waiting.add(fail);
    Promise.resolve(work).finally(forget).then(resolve, reject);
  });
}
