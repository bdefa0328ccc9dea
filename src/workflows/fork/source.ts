import type { AgentConfig } from '../../agent/config.ts';
import { canonicalJson } from '../../base/json/json.ts';
import type { ModelCallEvent, ToolCallEvent } from '../../core/event.ts';
import type { ForkChange } from '../../core/fork.ts';
import { MAIN_THREAD, type StepKind } from '../../core/journal.ts';
import { isStub } from '../../core/spec/model.ts';
import { type ToolResult, wasExecuted } from '../../core/tool.ts';
import { argsOf } from '../../core/turns.ts';
import type { StepAnswer, StepRequest, StepSource } from '../../replay/journal.ts';
import type { Prefix } from './prefix.ts';

export interface ForkPoint {
  prefix: Prefix;
  /** The prefix's model calls, as the loop is to get them. */
  replies: readonly ModelCallEvent[];
  change: ForkChange;
  agent: AgentConfig;
  isImported: boolean;
}

export function isFake({ tools }: AgentConfig, name: string): boolean {
  return Object.hasOwn(tools, name) && !tools[name]?.module;
}

function isKind<K extends StepKind>(request: StepRequest, kind: K): request is StepRequest<K> & StepRequest {
  return request.kind === kind;
}

/** Answers one trial's steps from the prefix while it lasts. Stubs and fakes are also called, to move them along. */
export class ForkSource {
  isChangeMade = false;
  readonly #point: ForkPoint;
  readonly #live: StepSource;
  readonly #beyond: StepSource;
  readonly #replies: ModelCallEvent[];
  readonly #calls: ToolCallEvent[];
  readonly #asks: ToolCallEvent[];
  #lastCall: ToolCallEvent | undefined;

  /** `beyond` answers the models, tools and approvers that the prefix does not. */
  constructor(point: ForkPoint, live: StepSource, beyond = live) {
    this.#point = point;
    this.#live = live;
    this.#beyond = beyond;
    this.#replies = [...point.replies];
    this.#asks = [...point.prefix.asks];
    this.#calls = point.prefix.events
      .filter((event) => event.type === 'tool_call')
      .filter(({ server }) => !server)
      .filter(({ status, gate }) => wasExecuted(status) || (status !== 'denied' && (gate || point.isImported)));
  }

  get isUsedUp(): boolean {
    return this.#replies.length === 0;
  }

  readonly source: StepSource = <K extends StepKind>(request: StepRequest<K>) =>
    this.#answer(request as StepRequest) as StepAnswer<K> | Promise<StepAnswer<K>>;

  #answer(request: StepRequest): StepAnswer | Promise<StepAnswer> {
    if (isKind(request, 'model')) return this.#reply(request);
    if (isKind(request, 'tool')) return this.#result(request);
    if (isKind(request, 'approval')) return this.#approval(request);
    if (request.kind === 'changes' && this.#lastCall) {
      return { ended: 'done', value: { files: this.#lastCall.files ?? [] }, durationMs: 0 };
    }
    return ['workspace', 'tool_list', 'hook', 'file', 'date'].includes(request.kind)
      ? this.#live(request)
      : this.#beyond(request);
  }

  async #reply(request: StepRequest<'model'>): Promise<StepAnswer> {
    const [next] = this.#replies;
    if (!next || (next.purpose ?? next.agent ?? MAIN_THREAD) !== request.input.thread) return this.#beyond(request);
    this.#replies.shift();
    if (isStub({ id: request.input.model })) await this.#live(request);
    const { message, finish, vendorFinish, usage, reasoningTokens, responseId, responseModel } = next;
    const value = { message, finish, vendorFinish, usage, reasoningTokens, responseId, responseModel };
    return this.#done({ ...value, listCostUsd: next.costUsd }, next);
  }

  async #result(request: StepRequest<'tool'>): Promise<StepAnswer> {
    const { agent, change, prefix, isImported } = this.#point;
    const call = take(this.#calls, request.input);
    this.#lastCall = call;
    if (!call) return this.#beyond(request);
    const faked = isFake(agent, call.name) && (await this.#live(request));
    if (call === prefix.target && change.tool_result !== undefined) {
      this.isChangeMade = true;
      return this.#done({ status: 'ok', output: change.tool_result, files: call.files }, call);
    }
    // A fake gives its output as it was before any cut or hook.
    if (faked && !isImported) return faked;
    if (call.status === 'timeout' && !isImported) return { ended: 'timeout', durationMs: call.durationMs };
    const status = call.status === 'ok' || call.status === 'invalid' ? call.status : 'failed';
    return this.#done(
      { status, output: isImported ? call.output : uncut(call), files: call.files } satisfies ToolResult,
      call,
    );
  }

  #approval(request: StepRequest<'approval'>): StepAnswer | Promise<StepAnswer> {
    const { change, prefix } = this.#point;
    const ask = take(this.#asks, request.input);
    if (!ask?.gate?.approval) return request.input.source ? this.#beyond(request) : this.#live(request);
    const isChanged = ask === prefix.target && change.approval !== undefined;
    this.isChangeMade ||= isChanged;
    const value = isChanged ? { approved: change.approval === 'approve', by: 'fork' } : ask.gate.approval;
    return { ended: 'done', value, durationMs: 0 };
  }

  /** The times of another harness say nothing of how long ours may take. */
  #done(value: Extract<StepAnswer, { ended: 'done' }>['value'], { durationMs }: { durationMs: number }): StepAnswer {
    return { ended: 'done', value, durationMs: this.#point.isImported ? 0 : durationMs };
  }
}

function take(calls: ToolCallEvent[], { name, args }: StepRequest<'tool'>['input']): ToolCallEvent | undefined {
  const wanted = canonicalJson(args);
  const index = calls.findIndex((call) => call.name === name && canonicalJson(argsOf(call)) === wanted);
  return index < 0 ? undefined : calls.splice(index, 1)[0];
}

/** An output of the original length, which the loop cuts to what the model saw. */
function uncut({ output, fullChars }: ToolCallEvent): string {
  return output.replace(/\n\[… (\d+) characters cut …\]\n/g, (mark, count: string) =>
    output.length - mark.length + Number(count) === fullChars ? ' '.repeat(Number(count)) : mark,
  );
}
