import { brotliDecompressSync, unzipSync } from 'node:zlib';
import { type Dispatcher, request } from 'undici';
import { entryOf } from '../../base/maps.ts';
import { noteOutput } from '../../core/last-output.ts';
import type { Endpoint } from '../endpoint.ts';
import { BrokenBody } from '../provider-error.ts';
import { MAX_REPLY_BYTES } from './reply-limit.ts';
import { asStall, dispatcherFor } from './transport.ts';

const MAX_REDIRECTS = 5;
const REDIRECT_STATUSES = [301, 302, 307, 308];
/** All that another server is told. Any other header may hold a key. */
const PUBLIC_HEADER = /^(accept|content-type|user-agent|anthropic-(version|beta))$/;
const UTF8 = new TextDecoder();
const HEADERS_READ = ['content-type', 'retry-after', 'retry-after-ms'];

export type Send = (url: string, post: { headers: Headers; body: string; signal: AbortSignal }) => Promise<Response>;

/**
 * Takes the place of Node's `fetch`, which gives up after 300 seconds, where here the trial's deadline decides, and
 * whose web streams cost more than all else in a call. Each reply is read whole.
 */
export function sender(endpoint: Endpoint, stallMs: number): Send {
  const dispatcher = dispatcherFor(endpoint, stallMs);
  const plainHeaders = new Map<Headers, Record<string, string>>();
  return async (url, post) => {
    const sent = entryOf(plainHeaders, post.headers, () => Object.fromEntries(post.headers));
    const options = { dispatcher, method: 'POST', headers: sent, body: post.body, signal: post.signal } as const;
    const { statusCode, headers, body } = await followRedirects(url, options, MAX_REDIRECTS);
    const chunks: Buffer[] = [];
    try {
      for await (const chunk of body) {
        chunks.push(chunk);
        noteOutput(post.signal, chunk.toString('latin1'));
      }
    } catch (error) {
      if (statusCode >= 300) throw asStall(error);
      // Thrown on reading, since the SDKs would put an error of their own in its place.
      const broken = new BrokenBody(UTF8.decode(Buffer.concat(chunks)), asStall(error));
      return Object.assign(new Response(null), { text: () => Promise.reject(broken) });
    }
    const bytes = Buffer.concat(chunks);
    // No compression is asked for, but some gateways compress regardless.
    const encoding = String(headers['content-encoding']);
    const decompress = encoding === 'br' ? brotliDecompressSync : /gzip|deflate/.test(encoding) && unzipSync;
    const content =
      decompress && bytes.byteLength > 0 ? decompress(bytes, { maxOutputLength: MAX_REPLY_BYTES }) : bytes;
    const response = unstreamed(UTF8.decode(content), statusCode);
    for (const name of HEADERS_READ) if (headers[name]) response.headers.set(name, encodeHeader(headers[name]));
    return response;
  };
}

/** undici's own way would take a key in a custom header along to any server. */
async function followRedirects(
  url: string,
  options: Parameters<typeof request>[1] & { headers: Record<string, string> },
  hopsLeft: number,
): Promise<Dispatcher.ResponseData> {
  const response = await request(url, options);
  const { location } = response.headers;
  if (hopsLeft === 0 || !REDIRECT_STATUSES.includes(response.statusCode) || typeof location !== 'string')
    return response;
  await response.body.dump();
  const next = new URL(location, url);
  const isSameServer = next.origin === new URL(url).origin;
  const kept = Object.entries(options.headers).filter(([name]) => isSameServer || PUBLIC_HEADER.test(name));
  return followRedirects(next.href, { ...options, headers: Object.fromEntries(kept) }, hopsLeft - 1);
}

/** A response that can be read only whole, for which no web stream is made. */
function unstreamed(text: string, status: number): Response {
  return Object.assign(new Response(null, { status }), { text: async () => text });
}

/** `Headers` refuses characters beyond Latin-1, which servers do send. */
function encodeHeader(value: unknown): string {
  return String(value).replace(/[^ -~]/g, '?');
}
