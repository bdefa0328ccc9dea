import { timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { shortHash } from '../base/hash.ts';
import { TOKEN_HEADER } from './api.ts';

const MAX_BODY_BYTES = 64 * 1024;

/** Why a request is turned away, if it is. */
export function refusalOf(
  { method, url = '', headers }: IncomingMessage,
  token: string,
): [status: number, why: string] | undefined {
  // Guards against DNS rebinding. The port may differ, as it does through a tunnel.
  if (!/^(127\.0\.0\.1|localhost)(:\d+)?$/i.test(headers.host ?? '')) {
    return [403, 'The viewer answers only to the names 127.0.0.1 and localhost.'];
  }
  if (headers.origin !== undefined && headers.origin !== `http://${headers.host}`) {
    return [403, 'The viewer answers only its own page.'];
  }
  const isRead = method === 'GET' || method === 'HEAD';
  // The page itself holds no data.
  if (isRead && url.split('?')[0] === '/') return undefined;
  const digest = (text: unknown) => Buffer.from(shortHash(String(text)));
  if (!timingSafeEqual(digest(headers[TOKEN_HEADER]), digest(token))) {
    return [403, 'The viewer needs the token of this start. Open the address that `evals view` printed.'];
  }
  if (!isRead && !(Number(headers['content-length']) <= MAX_BODY_BYTES)) {
    return [413, `A request must state its length, and may hold ${MAX_BODY_BYTES / 1024} kB at most.`];
  }
  return undefined;
}
