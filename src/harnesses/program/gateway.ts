import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { describeError } from '../../base/error.ts';
import { isRecord, type Json, type JsonObject, stringifyJson } from '../../base/json/json.ts';
import type { Protocol } from '../../core/model/message.ts';
import { jsonOrText, objectOf, textOf } from '../../providers/fields.ts';
import type { Relayed } from '../../providers/http/relay.ts';

const MAX_BODY_MB = 64;
const CHARS_PER_TOKEN = 4;
export const TOKEN_PATTERN = 'retake-[0-9a-f]{32}';

const PROTOCOLS = new Map<string, Protocol>([
  ['/messages', 'anthropic'],
  ['/responses', 'openai'],
  ['/chat/completions', 'openai-chat'],
]);

/** A request with the right token and a JSON object for its body. */
export interface Incoming extends Pick<Relayed, 'query' | 'headers' | 'body' | 'text'> {
  response: ServerResponse;
}

export interface Routes {
  model(protocol: Protocol, incoming: Incoming): void;
  mcp(incoming: Incoming): Promise<void>;
  gate(incoming: Incoming): void;
}

export interface Gateway {
  url: string;
  /** Good for this trial alone. */
  token: string;
  server: Server;
  close(): void;
}

/** One trial's server on loopback: all that its program can reach. */
export async function openGateway(routes: Routes): Promise<Gateway> {
  const token = `retake-${randomBytes(16).toString('hex')}`;
  // Idle connections stay, or a request could be sent on one just as we close it.
  const server = createServer({ keepAliveTimeout: 0 }, (request, response) =>
    serve(routes, token, request, response).catch((error) => refuse(response, 400, describeError(error))),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    token,
    server,
    close: () => server.close().closeAllConnections(),
  };
}

async function serve(routes: Routes, token: string, request: IncomingMessage, response: ServerResponse) {
  const { headers, method } = request;
  const { pathname, searchParams: query } = new URL(request.url ?? '/', 'http://gateway');
  const given = [headers['x-api-key'], headers.authorization?.replace(/^Bearer /i, ''), query.get('token')];
  if (!given.includes(token)) return refuse(response, 401, "the request lacks this trial's token");
  query.delete('token');

  const path = pathname.replace(/^\/v1\//, '/');
  const protocol = PROTOCOLS.get(path);
  if (!protocol && !['/mcp', '/gate', '/messages/count_tokens'].includes(path)) {
    return refuse(response, 404, `Retake's gateway does not serve ${pathname}`);
  }
  if (method !== 'POST') return refuse(response, 405, `${pathname} takes POST`);
  const text = await readBody(request);
  if (text === undefined) return refuse(response, 413, `the request is larger than the limit of ${MAX_BODY_MB} MB`);
  const body = jsonOrText(text);
  if (!isRecord(body)) return refuse(response, 400, 'the request is not a JSON object');

  const incoming = { query, headers, body, text, response };
  if (protocol) routes.model(protocol, incoming);
  else if (path === '/mcp') await routes.mcp(incoming);
  else if (path === '/gate') routes.gate(incoming);
  // Token counts are estimated here, so that they are the same live and on replay.
  else sendJson(response, { input_tokens: Math.ceil(text.length / CHARS_PER_TOKEN) });
}

async function readBody(request: IncomingMessage): Promise<string | undefined> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of request.iterator({ destroyOnReturn: false })) {
    bytes += chunk.length;
    if (bytes > MAX_BODY_MB * 2 ** 20) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}

export function sendJson(response: ServerResponse, body: JsonObject, status = 200): void {
  const headers = { 'content-type': 'application/json', ...(status !== 200 && { 'x-should-retry': 'false' }) };
  response.writeHead(status, headers).end(stringifyJson(body));
}

export function sendEvents(response: ServerResponse, events: readonly Json[]): void {
  const lines = events.map((event) => {
    const type = textOf(objectOf(event).type);
    return `${type && `event: ${type}\n`}data: ${textOf(event) || stringifyJson(event)}\n\n`;
  });
  if (!response.headersSent) response.writeHead(200, { 'content-type': 'text/event-stream' });
  response.end(lines.join(''));
}

/** In a shape that both vendors' clients read. */
export function refuse(response: ServerResponse, status: number, message: string, code?: string): void {
  const type = status === 401 ? 'authentication_error' : 'invalid_request_error';
  if (response.headersSent) response.destroy();
  else sendJson(response, { type: 'error', error: { type, message, code: code ?? null } }, status);
}
