import { AsyncLocalStorage } from 'node:async_hooks';
import childProcess from 'node:child_process';
import { subscribe } from 'node:diagnostics_channel';
import http from 'node:http';
import http2 from 'node:http2';
import https from 'node:https';

/** The name of the `recorded()` function that is running. */
export const recordedName = new AsyncLocalStorage<string>();

/** Reports each recorded function that sends an HTTP request, or starts a program that might. */
export function watchInnerRequests(onRequest: (name: string) => void): void {
  const report = () => {
    const name = recordedName.getStore();
    if (name !== undefined) onRequest(name);
  };
  // Calls are watched and not connections, since a client keeps those open and uses them again.
  const senders: [object, string[]][] = [
    [globalThis, ['fetch']],
    [http, ['request', 'get']],
    [https, ['request', 'get']],
    [http2, ['connect']],
    [childProcess.ChildProcess.prototype, ['spawn']],
    [childProcess, ['spawnSync', 'execSync', 'execFileSync']],
  ];
  const apply = (real: () => unknown, self: unknown, args: unknown[]) => {
    report();
    return Reflect.apply(real, self, args);
  };
  for (const [owner, keys] of senders)
    for (const key of keys) Reflect.set(owner, key, new Proxy(Reflect.get(owner, key), { apply }));
  subscribe('undici:request:create', report);
}
