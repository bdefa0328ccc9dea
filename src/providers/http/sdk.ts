// What Anthropic's and OpenAI's SDKs have in common. They address and sign each request. Replies are taken raw, since
// the SDKs' parsers round long integers, and OpenAI's takes quadratic time on a long stream.

import type { Fetch, Post, Server } from '../../core/model/provider.ts';

interface Sdk {
  post(path: string, options: { body: string; headers: Record<string, string>; signal: AbortSignal }): RawReply;
}
type RawReply = { asResponse(): Promise<Response> };

const DAY_MS = 24 * 60 * 60 * 1000;

/** Each option is given, because an SDK fills a missing one from `process.env`. */
export function sdkOptions({ url, key, headers }: Server, fetch: Fetch) {
  const { origin, pathname, searchParams } = new URL(url);
  return {
    fetch,
    baseURL: origin + pathname,
    defaultQuery: Object.fromEntries(searchParams),
    // An SDK with no key goes looking for credentials. A null header keeps this placeholder from being sent.
    apiKey: key ?? 'none',
    defaultHeaders: key ? headers : { authorization: null, ...headers },
    // Retries and deadlines are ours.
    maxRetries: 0,
    timeout: DAY_MS,
    logLevel: 'off' as const,
  };
}

/** An SDK reads `*_CUSTOM_HEADERS` when it is constructed, and would send them to a suite's `base_url` too. */
export function withoutVariable<T>(name: string, construct: () => T): T {
  const value = process.env[name];
  delete process.env[name];
  try {
    return construct();
  } finally {
    if (value !== undefined) process.env[name] = value;
  }
}

export function postWith(sdk: Sdk): Post {
  const headers = { 'content-type': 'application/json' };
  return (path, body, signal) => sdk.post(path, { body, headers, signal }).asResponse();
}
