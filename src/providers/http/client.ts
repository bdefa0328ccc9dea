import type { BaseAnthropic } from '@anthropic-ai/sdk';
import type { OpenAI } from 'openai';
import { type Json, type JsonObject, stringifyJson } from '../../base/json/json.ts';
import { entryOf } from '../../base/maps.ts';
import type { Endpoint } from '../endpoint.ts';
import { type ProviderError, readError } from '../provider-error.ts';
import type { Send } from './send.ts';

/** What we use of a vendor's SDK. Replies are read by the wire code, which keeps what the SDKs would drop or alter. */
export interface SdkClient {
  /** Rejects with a `ProviderError` for an HTTP error status. Only `text()` gives the body. */
  post(path: string, body: JsonObject, signal: AbortSignal): Promise<Response>;
}

const DAY_MS = 24 * 60 * 60 * 1000;

/** The options that both SDKs take. Each is given, because an SDK fills a missing one from `process.env`. */
export function clientOptions(endpoint: Endpoint) {
  const url = new URL(endpoint.url);
  return {
    baseURL: url.origin + url.pathname,
    defaultQuery: Object.fromEntries(url.searchParams),
    // The SDKs go looking for credentials when they get none. `defaultHeaders` keeps this one from being sent.
    apiKey: endpoint.key ?? 'none',
    maxRetries: 0,
    timeout: DAY_MS,
    logLevel: 'off' as const,
  };
}

/**
 * Lets an SDK post through `send`. Left alone, it would work out the same address and headers for each call, and
 * add a timer and a signal to those that the trial has.
 */
export function postingThrough(sdk: OpenAI | BaseAnthropic, send: Send): SdkClient['post'] {
  const build = sdk.buildRequest.bind(sdk);
  const heads = new Map<string, ReturnType<typeof build>>();
  Object.assign(sdk, {
    async buildRequest({ path, body, signal }: { path: string; body: JsonObject; signal: AbortSignal }) {
      const { url, timeout, req } = await entryOf(heads, path, () => build({ method: 'post', path, body: {} }));
      return { url, timeout, req: { method: 'POST', headers: req.headers, body: stringifyJson(body), signal } };
    },
    fetchWithTimeout: send,
  });
  return (path, body, signal) => sdk.post(path, { body, signal }).asResponse();
}

/** Replaces the SDK's own, into which it mixes `*_CUSTOM_HEADERS` from `process.env` whatever the endpoint. */
export function defaultHeaders({ key, headers }: Endpoint): Record<string, string | null> {
  return key ? headers : { authorization: null, ...headers };
}

/** Takes the place of the SDKs' errors, which drop a body that is not in their own vendor's shape. */
export function statusError(status: number, json: unknown, text: string | undefined, headers: Headers): ProviderError {
  return readError((json as Json | undefined) ?? text, status, retryAfterMs(headers));
}

function retryAfterMs(headers: Headers): number | undefined {
  const after = headers.get('retry-after') ?? '';
  const readings = [
    Number.parseFloat(headers.get('retry-after-ms') ?? ''),
    after ? Number(after) * 1000 : Number.NaN,
    Date.parse(after) - Date.now(),
  ];
  return readings.find(Number.isFinite);
}
