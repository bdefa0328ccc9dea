import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import type { AgentCreateParams } from '@anthropic-ai/sdk/resources/beta/agents/agents';
import type {
  BetaManagedAgentsSessionEvent as Event,
  BetaManagedAgentsSessionStatusIdleEvent as Idle,
  BetaManagedAgentsEventParams as Incoming,
} from '@anthropic-ai/sdk/resources/beta/sessions/events';
import { onTestFinished } from 'vitest';
import { stringifyJson } from '../../src/base/json/json.ts';

type Unstamped<T> = T extends unknown ? Omit<T, 'id' | 'processed_at'> : never;
export const KEY = 'sk-ant-dummy-managed-key';
const PAGE_SIZE = 5;

/** One model request of a synthetic session. */
export interface Turn {
  say?: string;
  calls?: { name: string; input?: Record<string, unknown>; output?: string; isError?: boolean; unasked?: boolean }[];
  /** Takes over once the text is out. */
  instead?: (session: Session) => void;
}

export class Session {
  readonly history: Event[] = [];
  readonly received: Incoming[] = [];
  readonly streams = new Set<ServerResponse>();
  readonly #waiting = new Map<string, NonNullable<Turn['calls']>[number]>();
  readonly #turns: Turn[];
  readonly #agent: AgentCreateParams;
  status = 'idle';
  #startId = '';

  constructor(turns: Turn[], agent: AgentCreateParams) {
    this.#turns = [...turns];
    this.#agent = agent;
  }

  emit(unstamped: Unstamped<Event>): string {
    const event = { ...unstamped, id: `sevt_${this.history.length}`, processed_at: new Date().toISOString() } as Event;
    this.history.push(event);
    for (const stream of this.streams) stream.write(`event: ${event.type}\ndata: ${stringifyJson(event)}\n\n`);
    return event.id;
  }

  idle(stop_reason: Idle['stop_reason']): void {
    this.status = 'idle';
    this.emit({ type: 'session.status_idle', stop_reason, stop_details: null });
  }

  endRequest(is_error = false): void {
    const model_usage = {
      input_tokens: 900,
      output_tokens: 100,
      cache_read_input_tokens: 100,
      cache_creation_input_tokens: 0,
    };
    this.emit({ type: 'span.model_request_end', is_error, model_request_start_id: this.#startId, model_usage });
  }

  drop(): void {
    for (const stream of this.streams) stream.destroy();
    this.streams.clear();
  }

  receive(event: Incoming): void {
    this.received.push(event);
    if (event.type === 'user.message') this.advance();
    else if (event.type === 'user.interrupt')
      setTimeout(() => this.idle({ type: 'end_turn' }), this.status === 'idle' ? 0 : 50);
    else if (event.type === 'user.custom_tool_result') this.#resolve(event.custom_tool_use_id);
    else if (event.type === 'user.tool_confirmation') {
      const { tool_use_id, result, deny_message } = event;
      const { output = 'done', isError = false } = this.#waiting.get(tool_use_id) ?? {};
      const content = [{ type: 'text' as const, text: deny_message ?? output }];
      this.emit({ type: 'agent.tool_result', tool_use_id, content, is_error: isError || result === 'deny' });
      this.#resolve(tool_use_id);
    }
  }

  /** The last turn repeats. */
  advance(): void {
    const { say, calls = [], instead } = (this.#turns.length > 1 ? this.#turns.shift() : this.#turns[0]) ?? {};
    this.status = 'running';
    this.emit({ type: 'session.status_running' });
    this.#startId = this.emit({ type: 'span.model_request_start' });
    this.emit({ type: 'agent.thinking' });
    if (say) this.emit({ type: 'agent.message', content: [{ type: 'text', text: say }] });
    if (instead) return void instead(this);
    for (const call of calls) {
      const { name, input = {}, unasked } = call;
      const isCustom = this.#agent.tools?.some((tool) => tool.type === 'custom' && tool.name === name);
      const evaluated_permission = isCustom || unasked ? 'allow' : 'ask';
      const id = this.emit({
        type: isCustom ? 'agent.custom_tool_use' : 'agent.tool_use',
        name,
        input,
        evaluated_permission,
      });
      if (unasked) this.emit({ type: 'agent.tool_result', tool_use_id: id });
      else this.#waiting.set(id, call);
    }
    this.endRequest();
    this.idle(
      calls.length > 0 ? { type: 'requires_action', event_ids: [...this.#waiting.keys()] } : { type: 'end_turn' },
    );
  }

  #resolve(id: string): void {
    if (!this.#waiting.delete(id)) throw new Error(`${id} was answered twice`);
    if (this.#waiting.size > 0) this.idle({ type: 'requires_action', event_ids: [...this.#waiting.keys()] });
    else this.advance();
  }
}

/** A loopback stand-in for Managed Agents. `intercept` may give a status to refuse a request with, or delay it. */
export async function managedService(turns: Turn[], intercept?: (route: string) => unknown) {
  const sessions: Session[] = [];
  const created = new Map<string, Record<string, unknown>>();
  const alive = new Set<string>();
  const routes: string[] = [];

  async function handle(request: IncomingMessage, response: ServerResponse) {
    const reply = (body: unknown, status = 200) =>
      void response.writeHead(status, { 'content-type': 'application/json' }).end(stringifyJson(body));
    const refuse = (status: number, message: string) =>
      reply({ type: 'error', error: { type: 'api_error', message } }, status);
    const url = new URL(request.url ?? '', 'http://127.0.0.1');
    const [, , kind, id = '', ...rest] = url.pathname.split('/');
    const route = [request.method, kind, ...rest].join(' ');
    const body = JSON.parse((await text(request)) || '{}');
    routes.push(route);
    if (request.headers.authorization !== `Bearer ${KEY}`)
      return refuse(401, `invalid key ${request.headers.authorization}`);
    if (!request.headers['anthropic-beta']?.includes('managed-agents-2026-04-01')) return refuse(400, 'no beta header');
    const status = await intercept?.(route);
    if (typeof status === 'number') return refuse(status, 'not now');
    if (!id) {
      const agent = created.get(body.agent) as unknown as AgentCreateParams;
      const newId = `${kind}_${kind === 'sessions' ? sessions.push(new Session(turns, agent)) - 1 : created.size}`;
      created.set(newId, body);
      alive.add(newId);
      return reply({ id: newId });
    }
    if (!alive.has(id)) return refuse(404, 'not found');
    const session = sessions[Number(id.split('_')[1])] as Session;
    if (route === 'GET sessions') return reply({ id, status: session.status });
    if (route === 'GET sessions events stream') {
      response.writeHead(200, { 'content-type': 'text/event-stream' }).flushHeaders();
      return void session.streams.add(response);
    }
    if (route === 'GET sessions events') {
      const end = Number(url.searchParams.get('page')) + PAGE_SIZE;
      const next_page = end < session.history.length ? String(end) : null;
      return reply({ data: session.history.slice(end - PAGE_SIZE, end), next_page });
    }
    if (route === 'POST sessions events') {
      for (const event of body.events) session.receive(event);
      return reply({});
    }
    if (route === 'DELETE sessions' && session.status === 'running') return refuse(400, 'the session is running');
    if (!['DELETE sessions', 'DELETE environments', 'POST agents archive'].includes(route)) return refuse(405, route);
    alive.delete(id);
    reply({ id });
  }

  const server = createServer(handle);
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => void server.close().closeAllConnections());
  const env = {
    ANTHROPIC_BASE_URL: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    ANTHROPIC_API_KEY: KEY,
  };
  return { env, sessions, created, alive, routes };
}
