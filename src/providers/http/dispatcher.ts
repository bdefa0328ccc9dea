import { Agent, type Dispatcher, Pool, ProxyAgent } from 'undici';
import { ProviderError } from '../provider-error.ts';
import type { NamedProxy } from './proxy.ts';

/** The connections to one endpoint. They wait for headers without end, since the trial's deadline decides. */
export function dispatcherFor(proxy: NamedProxy | undefined, stallMs: number): Dispatcher {
  const options = { headersTimeout: 0, bodyTimeout: stallMs };
  if (!proxy) return new Agent(options);
  return new ProxyAgent({ ...options, uri: proxy.url, clientFactory: tunnels });
}

/** Opens a proxy's tunnels. Left alone, undici reports a refused one as an abort, and redials for ever on a hang-up. */
function tunnels(origin: URL, options: object): Dispatcher {
  const pool = new Pool(origin, options);
  const open = pool.connect.bind(pool);
  const fail = (why: string) => Promise.reject(new ProviderError('unreachable', `cannot connect: ${why}`));
  return Object.assign(pool, {
    async connect(request: Dispatcher.ConnectOptions) {
      const tunnel = await open(request).catch((error: Error) => fail(error.message));
      if (tunnel.statusCode === 200) return tunnel;
      tunnel.socket.destroy();
      return fail(`the proxy answered with HTTP ${tunnel.statusCode}`);
    },
  });
}
