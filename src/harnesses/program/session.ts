import type { Agent } from '../../agent/agent.ts';
import type { Ending } from '../../agent/budget.ts';
import { endingOfReply } from '../../agent/loop.ts';
import { callModel, endingOfFailure } from '../../agent/model-call.ts';
import { requireRealArgs } from '../../agent/policy/hidden-args.ts';
import { allowsEveryCall } from '../../agent/policy/server-tools.ts';
import { shortHash } from '../../base/hash.ts';
import { canonicalJson, type JsonObject, stringifyJson } from '../../base/json/json.ts';
import type { ModelCallEvent, ModelFailureEvent, TrialEvent } from '../../core/event.ts';
import type { Protocol } from '../../core/model/message.ts';
import { withAllowedTools } from '../../core/model/server-tools.ts';
import type { ProgramSpec } from '../../core/spec/harness.ts';
import { textOf } from '../../providers/fields.ts';
import { SERVED } from '../../providers/registry-served.ts';
import type { ServedRequest } from '../../providers/server-side.ts';
import type { Harness } from '../adapters/harness.ts';
import { ToolCallTracker } from '../call-tracker.ts';
import { type Thread, Threads } from '../threads.ts';
import { type Incoming, type Routes, refuse, sendJson } from './gateway.ts';
import type { WorkspaceFiles } from './own-file-calls.ts';
import { refuseNamesakes, refuseUngated } from './own-tools.ts';
import { type Backend, modelFor, respond } from './responder.ts';
import type { Sequencer } from './sequencer.ts';

export interface SessionParts extends Omit<Backend, 'model'> {
  /** Its journal is the sequencer. */
  agent: Agent;
  sequencer: Sequencer;
  harness: Harness;
  spec: ProgramSpec;
  files: WorkspaceFiles;
  /** Removes secrets, and what differs from run to run. */
  normalise(text: string): string;
  /** Sees each request before it is answered, and chooses what answers it. By default, the suite's model does. */
  route?(
    thread: Thread,
    request: ServedRequest,
    protocol: Protocol,
    body: JsonObject,
  ): Pick<Backend, 'model' | 'relay'>;
}

/** Handles the requests to one trial's gateway. That traffic is all that it sees of the agent. */
export class Session implements Routes {
  readonly threads = new Threads();
  readonly tracker: ToolCallTracker;
  /** Set when we end the trial, whatever the program would do. */
  ending: Ending | undefined;
  /** How the trial would end if the program exited now, going by the agent's last model call. */
  abnormal: Ending | undefined;
  requests = 0;
  readonly #parts: SessionParts;
  #mcp: Promise<Routes['mcp']> | undefined;

  constructor(parts: SessionParts) {
    this.#parts = parts;
    this.tracker = new ToolCallTracker(parts, this.threads.main);
  }

  model(protocol: Protocol, given: Incoming): void {
    const body = withAllowedTools(given.body, (name) => allowsEveryCall(this.#parts.agent.gate, name));
    const incoming = body === given.body ? given : { ...given, body, text: stringifyJson(body) };
    const request = this.#parts.mask.hide(SERVED[protocol].readRequest(incoming.body));
    const said = request.messages.map((message) => (message.role === 'tool' ? message.callId : message.text));
    const label = this.#label([request.system, request.follows, ...said].join('\n'));
    this.#parts.sequencer.post({ kind: 'request', label, handle: () => this.#answer(protocol, incoming, request) });
  }

  async mcp(incoming: Incoming): Promise<void> {
    const { agent, sequencer, mask } = this.#parts;
    const call = (name: string, given: JsonObject) => {
      const args = mask.hide(given);
      const label = `${name} ${this.#label(canonicalJson(args))}`;
      return new Promise<{ status: string; output: string }>((resolve) => {
        const handle = async () => resolve(mask.reveal(await this.tracker.serve(name, args)));
        sequencer.post({ kind: 'call', label, handle });
      });
    };
    this.#mcp ??= import('./mcp.ts').then(({ mcpRoute }) => mcpRoute(agent.tools.definitions, call));
    await (await this.#mcp)(incoming);
  }

  gate({ body, response }: Incoming): void {
    const { harness, spec, sequencer, mask } = this.#parts;
    const asked = { name: textOf(body.tool_name), args: mask.hide(body.tool_input ?? {}) };
    const handle = async () => {
      const denial = await this.tracker.permit(textOf(body.tool_use_id), asked);
      sendJson(response, harness.tools?.verdict(denial, spec) ?? {});
    };
    sequencer.post({ kind: 'permit', label: `${asked.name} ${this.#label(canonicalJson(asked.args))}`, handle });
  }

  #label(content: string): string {
    return shortHash(this.#parts.normalise(content)).slice(0, 8);
  }

  async #answer(protocol: Protocol, incoming: Incoming, request: ServedRequest): Promise<void> {
    const { agent, harness, mask, names } = this.#parts;
    const thread = this.threads.place(request, harness.markOf?.(incoming));
    this.tracker.closeAnswered(thread);
    refuseNamesakes(request.tools, agent, names, this.#mcp !== undefined);
    if (!harness.tools) {
      const withoutServerTools = withAllowedTools(incoming.body, () => false);
      const own = withoutServerTools === incoming.body ? request : SERVED[protocol].readRequest(withoutServerTools);
      refuseUngated(own.tools, agent, names);
    }
    this.ending ??= agent.budget.exhausted() ?? this.tracker.stalls.ending;
    if (this.ending) return;

    agent.budget.takeTurn();
    thread.opening ??= { atMs: agent.journal.nowMs, system: request.system, tools: request.tools };
    const id = thread === this.threads.main ? undefined : thread.name;
    const scope = { ...agent, id, turn: ++thread.turns, emit: (event: TrialEvent) => thread.events.push(event) };
    // Its first word names the program and its version.
    const client = incoming.headers['user-agent']?.replace(/ \(.*/, '') ?? null;
    const { system, tools, options } = request;
    const prompt = { system, tools, options: { client, ...options }, messages: thread.messages };
    const routed = this.#parts.route?.(thread, request, protocol, incoming.body);
    const model = modelFor({ ...this.#parts, model: agent.model, ...routed }, protocol, incoming, ++this.requests);
    const reply = await callModel(scope, prompt, model);
    if (reply.type === 'model_failure') return this.#failed(thread, reply, incoming);
    // The program runs its own tools for real, even in a replay.
    for (const { name, args } of reply.message.calls) {
      const isOurs = this.#parts.names.read({ name, args }).every((action) => this.#parts.names.served(action.name));
      if (!isOurs) requireRealArgs(agent.journal, name, args);
    }
    this.#note(thread, reply);
    respond(protocol, incoming, { ...reply, listCostUsd: null }, mask);
  }

  #note(thread: Thread, reply: ModelCallEvent): void {
    const abnormal = endingOfReply(reply);
    if (thread === this.threads.main) this.abnormal = abnormal;
    if (abnormal?.stop === 'error_during_execution') this.ending ??= abnormal;
    this.threads.addReply(thread, reply.message, reply.responseId);
    for (const call of reply.message.calls) this.tracker.open(thread, reply.turn, call);
  }

  /** A harness may recover from a full context. Any other failure has been retried already. */
  #failed(thread: Thread, failure: ModelFailureEvent, { response }: Incoming): void {
    const ending = endingOfFailure(this.#parts.agent, failure);
    if (ending.stop !== 'error_context_overflow') {
      this.ending ??= ending;
      return;
    }
    if (thread === this.threads.main) this.abnormal = ending;
    refuse(response, 400, failure.failure.message, 'context_length_exceeded');
  }
}
