import { EventEmitter } from 'node:events';
import type { Functions } from '../../core/spec/function-ref.ts';
import { Host } from './host.ts';
import type { Request } from './protocol.ts';

/** Takes a worker's place for closures, which cannot leave the caller's thread. One that hangs is abandoned, not ended. */
export class InProcessWorker extends EventEmitter {
  readonly #host: Host;

  constructor(cwd: string, functions: Functions) {
    super();
    this.#host = new Host(cwd, async (ref) => ({ default: functions.get(ref) }));
  }

  /** Copied as for a real worker, so that a function cannot change the transcript. */
  postMessage(request: Request): void {
    void this.#host.answer(structuredClone(request)).then((reply) => this.emit('message', { id: request.id, reply }));
  }

  // There is no thread to keep alive or to end.
  ref(): void {}
  unref(): void {}
  terminate(): void {}
}
