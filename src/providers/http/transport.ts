import { Agent, type Dispatcher, errors, Pool, ProxyAgent } from 'undici';
import type { Endpoint } from '../endpoint.ts';
import { ProviderError } from '../provider-error.ts';
import { MAX_REPLY_BYTES } from './reply-limit.ts';

/** The connections to one endpoint. They wait for headers without end, since the trial's deadline decides. */
export function dispatcherFor({ proxy }: Endpoint, stallMs: number): Dispatcher {
  const options = { headersTimeout: 0, bodyTimeout: stallMs, maxResponseSize: MAX_REPLY_BYTES };
  if (!proxy) return new Agent(options);
  return new ProxyAgent({ ...options, uri: proxy.url, clientFactory: tunnels });
}

/** undici reports a refused tunnel as an abort, and dials again without end when the proxy hangs up. */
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

/** For a failure in reading a body. */
export function asStall(error: unknown): unknown {
  if (!(error instanceof errors.BodyTimeoutError)) return error;
  return new ProviderError('transient', 'the stream stalled', { stalled: true });
}
