import { createParser } from 'eventsource-parser';
import { describeError } from '../../base/error.ts';
import { isRecord, type Json, type JsonObject, MAX_DEPTH, parseJson } from '../../base/json/json.ts';
import { jsonOrText, objectOf, textOf } from '../fields.ts';
import type { Wire } from '../provider.ts';
import { BrokenBody, ProviderError } from '../provider-error.ts';
import type { SdkClient } from './client.ts';
import { MAX_REPLY_BYTES } from './reply-limit.ts';

/** Codes for a connection that was never made, as against one that broke. */
const CANNOT_CONNECT = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(HOST|NET)UNREACH|ERR_SSL|ERR_TLS|UNABLE_TO)|CERT/;

/** From undici and from zlib, when they are given that limit. */
const TOO_LARGE = /^(UND_ERR_RES_EXCEEDED_MAX_SIZE|ERR_BUFFER_TOO_LARGE)$/;

/** One request, and the whole body of its reply. What arrives also goes into `received`. Throws `ProviderError`. */
export async function exchange(
  client: SdkClient,
  wire: Wire,
  body: JsonObject,
  received: Json[],
  signal: AbortSignal,
): Promise<JsonObject> {
  let whole: JsonObject | undefined;
  try {
    const response = await client.post(wire.path, body, signal);
    const type = response.headers.get('content-type') ?? '';
    const isStream = type.includes('event-stream') || (body.stream === true && !/json|html/.test(type));
    const text = await response.text();
    if (isStream) readEvents(text, (data) => received.push(parseEvent(data)));
    else whole = parseBody(text);
  } catch (error) {
    if (error instanceof BrokenBody) readEvents(error.text, (data) => received.push(jsonOrText(data)));
    throw asProviderError(error);
  }
  if (whole) received.push(whole);
  return whole ?? wire.foldStream(received);
}

/** OpenAI's own parser copies the rest of its input after each event, which takes minutes on a long reply. */
function readEvents(stream: string, onData: (data: string) => void): void {
  // The parser would hold a last carriage return, to see whether a line feed follows.
  createParser({ onEvent: ({ data }) => onData(data) }).feed(stream.replace(/\r\n?/g, '\n'));
}

/** Text that is not JSON stays text. */
function readJson(text: string): Json {
  try {
    return parseJson(text, MAX_DEPTH);
  } catch (error) {
    if (error instanceof RangeError) throw new ProviderError('rejected', `the reply cannot be used: ${error.message}`);
    return text;
  }
}

export function parseEvent(data: string): Json {
  const event = readJson(data.trim());
  // Passing over a damaged event would leave a hole in the answer.
  if (textOf(event).startsWith('{')) throw new ProviderError('transient', 'the stream holds an event that is not JSON');
  return event;
}

export function parseBody(text: string): JsonObject {
  const body = readJson(text);
  if (isRecord(body)) return objectOf(body);
  if (/^\s*</.test(text)) throw new ProviderError('rejected', 'the reply is a web page; check the base URL');
  throw new ProviderError('transient', `the reply is not a JSON object: ${text.trim() || 'it is empty'}`);
}

export function asProviderError(error: unknown): ProviderError {
  let cause = error;
  while (cause instanceof Error && cause.cause) cause = cause.cause;
  if (cause instanceof ProviderError) return cause;
  const code = textOf(objectOf(cause).code);
  const message = describeError(cause);
  if (TOO_LARGE.test(code)) {
    return new ProviderError('rejected', `the reply is larger than the limit of ${MAX_REPLY_BYTES / 2 ** 20} MB`);
  }
  // The SDKs replace a timeout in connecting with an error of their own, which has no code.
  if (CANNOT_CONNECT.test(code) || /timed out|connect timeout/i.test(message)) {
    return new ProviderError('unreachable', `cannot connect: ${message}`);
  }
  return new ProviderError('transient', `the connection broke: ${message}`);
}
