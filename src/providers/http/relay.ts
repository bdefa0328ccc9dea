import type { IncomingHttpHeaders } from 'node:http';
import { pipeline, type Readable } from 'node:stream';
import { text as readText } from 'node:stream/consumers';
import { createBrotliDecompress, createUnzip } from 'node:zlib';
import { createParser } from 'eventsource-parser';
import { request } from 'undici';
import { type Json, type JsonObject, stringifyJson } from '../../base/json/json.ts';
import { noteOutput } from '../../core/last-output.ts';
import { BudgetSpent } from '../../core/model/bill.ts';
import type { Protocol } from '../../core/model/message.ts';
import type { ModelResult } from '../../core/model/model.ts';
import type { Env } from '../../core/run.ts';
import type { ModelSpec } from '../../core/spec/model.ts';
import type { StepContext } from '../../core/step-context.ts';
import { attemptCall } from '../attempt.ts';
import { type Endpoint, endpointOf, endpointProblems } from '../endpoint.ts';
import { jsonOrText, listOf, objectOf, textOf } from '../fields.ts';
import { findPricer } from '../prices.ts';
import { ProviderError, throwIfError } from '../provider-error.ts';
import { explain, stallMsOf } from '../provider-model.ts';
import { WIRES } from '../registry.ts';
import { SERVED } from '../registry-served.ts';
import { splitModelId } from '../requests.ts';
import { DEFAULT_PATIENCE, Retrier } from '../retry.ts';
import { statusError } from './client.ts';
import { asProviderError, parseBody, parseEvent } from './exchange.ts';
import { asStall, dispatcherFor } from './transport.ts';

/** Another program's request, and the way back to it. */
export interface Relayed {
  protocol: Protocol;
  query: URLSearchParams;
  headers: IncomingHttpHeaders;
  body: JsonObject;
  /** `body` as it came. */
  text: string;
  /** The suite's, which are laid over `body`. */
  params: JsonObject | undefined;
  /** Takes the reply piece by piece, as the vendor sent it. */
  pass(contentType: string, piece: string): void;
}

export type Relay = (relayed: Relayed, turn: number, step: StepContext) => Promise<ModelResult>;

/** They describe one connection, or hold the program's token. */
const LOCAL_HEADER =
  /^(host|connection|keep-alive|te|upgrade|expect|transfer-encoding|content-length|accept-encoding|authorization|x-api-key|proxy-.*)$/;
const LAST_EVENT = /^(\[DONE\]|message_stop|response\.(completed|incomplete|failed))$/;

/** Passes requests on with the real key, the suite's model and its `params`, and otherwise as they came. */
export async function openRelay(spec: ModelSpec, env: Env): Promise<Relay> {
  const [problem] = endpointProblems(spec, env);
  if (problem) return async () => ({ failure: { kind: 'unreachable', message: problem } });
  const endpoint = endpointOf(spec, env);
  const pricer = await findPricer(spec.id, endpoint.url);
  const retrier = new Retrier(spec.retries, DEFAULT_PATIENCE.backoffMs);
  const dispatcher = dispatcherFor(endpoint, stallMsOf(spec));

  return async (relayed, turn, step) => {
    const { protocol } = relayed;
    const wire = WIRES[protocol];
    // A reply that is not streamed is silent for as long as the model thinks.
    const patience = relayed.body.stream ? {} : { bodyTimeout: 0 };
    const options = { dispatcher, ...patience, headers: headersOf(endpoint, relayed), method: 'POST' } as const;
    let hasBegun = false;
    let whole: { type: string; text: string } | undefined;
    async function send(body: JsonObject, received: Json[]): Promise<JsonObject> {
      whole = undefined;
      const sent = body === relayed.body ? relayed.text : stringifyJson(body);
      const response = await request(urlOf(endpoint, relayed), { ...options, body: sent, signal: step.signal });
      const type = String(response.headers['content-type']);
      const stream = decoded(response.body, String(response.headers['content-encoding']));
      if (response.statusCode >= 300) {
        const headers = new Headers(Object.entries(response.headers).flatMap(retryHeader));
        throw statusError(response.statusCode, jsonOrText(await readText(stream)), undefined, headers);
      }
      if (type.includes('event-stream')) {
        await passEvents(stream, received, addsUsage(relayed), (piece) => {
          hasBegun = true;
          noteOutput(step.signal, piece);
          relayed.pass(type, piece);
        });
        return wire.foldStream(received);
      }
      whole = { type, text: await readText(stream) };
      const answer = parseBody(whole.text);
      received.push(answer);
      return answer;
    }
    const read = (body: JsonObject) => SERVED[protocol].readReply(body, turn);
    const attempt = { wire, pricer, body: bodyOf(spec, relayed), turn, send, read };
    const giveUp = (thrown: unknown): never => {
      if (thrown instanceof BudgetSpent) throw thrown;
      const error = asProviderError(asStall(thrown));
      // What the program has begun to read cannot be taken back, so there is no second attempt.
      throw hasBegun && error.kind === 'transient' ? new ProviderError('rejected', error.message) : error;
    };
    const result = await retrier.run(() => attemptCall(attempt, step).catch(giveUp), step);
    if (whole && !relayed.body.stream && 'message' in result && result.message.raw)
      relayed.pass(whole.type, whole.text);
    return 'failure' in result ? { failure: explain(result.failure, spec, endpoint, env) } : result;
  };
}

function urlOf(endpoint: Endpoint, { protocol, query }: Relayed): URL {
  const url = new URL(endpoint.url);
  url.pathname = url.pathname.replace(/\/$/, '') + WIRES[protocol].path;
  for (const [name, value] of query) if (!url.searchParams.has(name)) url.searchParams.set(name, value);
  return url;
}

function headersOf({ key, keyVariable, headers }: Endpoint, relayed: Relayed): IncomingHttpHeaders {
  const passed = Object.entries(relayed.headers).filter(([name]) => !LOCAL_HEADER.test(name));
  const isPlainKey =
    relayed.protocol === 'anthropic' && relayed.headers['x-api-key'] && keyVariable !== 'ANTHROPIC_AUTH_TOKEN';
  const credentials = isPlainKey ? { 'x-api-key': key } : { authorization: `Bearer ${key}` };
  return { ...Object.fromEntries(passed), ...(key && credentials), ...headers };
}

/** Without the usage, no token or cost cap could hold. */
function addsUsage({ protocol, body }: Relayed): boolean {
  return protocol === 'openai-chat' && Boolean(body.stream) && !objectOf(body.stream_options).include_usage;
}

function bodyOf({ id }: ModelSpec, relayed: Relayed): JsonObject {
  const { body, params } = relayed;
  const changes: JsonObject = { ...params };
  if (params?.tools) changes.tools = [...listOf(params.tools), ...listOf(body.tools)];
  const model = splitModelId(id).name;
  if (body.model !== model) changes.model = model;
  if (addsUsage(relayed)) changes.stream_options ??= { ...objectOf(body.stream_options), include_usage: true };
  return Object.keys(changes).length === 0 ? body : { ...body, ...changes };
}

function retryHeader([name, value]: [string, unknown]): [string, string][] {
  return name.startsWith('retry-after') ? [[name, String(value)]] : [];
}

/** No compression is asked for, but some gateways compress regardless. */
function decoded(body: Readable, encoding: string): Readable {
  if (!/^(br|gzip|deflate)$/.test(encoding)) return body;
  return pipeline(body, encoding === 'br' ? createBrotliDecompress() : createUnzip(), () => {});
}

/**
 * Holds back only what comes before the first event, so that a stream that opens with an error can be retried.
 * `hidesUsage` keeps the chunk that holds the usage and no choice from a program that did not ask for it.
 */
function passEvents(
  stream: Readable,
  events: Json[],
  hidesUsage: boolean,
  pass: (piece: string) => void,
): Promise<void> {
  let held = '';
  const parser = createParser({
    onEvent({ data }) {
      const event = parseEvent(data);
      throwIfError(objectOf(event));
      events.push(event);
      const { usage, choices } = objectOf(event);
      if (hidesUsage && !(usage && listOf(choices).length === 0))
        held += `data: ${data.replaceAll('\n', '\ndata: ')}\n\n`;
    },
  });
  const decoder = new TextDecoder();
  return new Promise((resolve, reject) => {
    const read = (bytes: Buffer) => {
      const piece = decoder.decode(bytes, { stream: true });
      parser.feed(piece);
      if (!hidesUsage) held += piece;
      if (events.length === 0) return;
      pass(held);
      held = '';
      // The program acts on the last event at once, however long the connection stays open.
      const last = events.at(-1);
      if (LAST_EVENT.test(textOf(objectOf(last).type ?? last))) {
        stream.removeAllListeners('data').resume();
        resolve();
      }
    };
    stream.on('error', reject).on('end', resolve);
    stream.on('data', (bytes: Buffer) => {
      try {
        read(bytes);
      } catch (error) {
        reject(error);
        stream.destroy();
      }
    });
  });
}
