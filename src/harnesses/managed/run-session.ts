import type { BetaManagedAgentsEventParams as Outgoing } from '@anthropic-ai/sdk/resources/beta/sessions/events';
import type { Agent } from '../../agent/agent.ts';
import type { Ending } from '../../agent/budget.ts';
import { stop } from '../../agent/loop.ts';
import { tell } from '../../agent/parts/compaction.ts';
import { warn } from '../../agent/scope.ts';
import { DriftError, HarnessError } from '../../base/error.ts';
import type { StopReason } from '../../core/event.ts';
import { costOf } from '../../core/model/bill.ts';
import type { ToolCall } from '../../core/model/message.ts';
import type { ModelFailure } from '../../core/model/model.ts';
import { addCost, addUsage, NO_USAGE, type Usage } from '../../core/model/usage.ts';
import type { StepContext } from '../../core/step-context.ts';
import { readAnthropicUsage } from '../../providers/anthropic/client.ts';
import { objectOf } from '../../providers/fields.ts';
import { Calls } from './calls.ts';
import { type EventOf, readEvent, type SessionEvent, textIn } from './events.ts';
import type { Remote } from './remote.ts';
import type { Setup } from './setup.ts';

/** A reply whose events are still arriving. Its text and calls may come on either side of its usage. */
interface Draft {
  atMs: number;
  durationMs: number;
  texts: string[];
  calls: ToolCall[];
  usage: Usage | null;
  listCostUsd: number | null;
  hasFailed: boolean;
}

/** Takes one trial through a session, one journal step for each event. `connect` is never called on replay. */
export class SessionRun {
  readonly #agent: Agent;
  readonly #setup: Setup;
  readonly #connect: () => Promise<Remote>;
  readonly #calls: Calls;
  #connecting: Promise<Remote> | undefined;
  #outbox: Outgoing[] = [];
  #draft: Draft | undefined;
  #answer = '';
  #hasBegun = false;
  /** Progress since the last user message. An idle event while `asleep` is stale; only `replied` has a whole answer. */
  #progress: 'asleep' | 'awake' | 'replied' = 'asleep';

  constructor(agent: Agent, setup: Setup, connect: () => Promise<Remote>) {
    this.#agent = agent;
    this.#setup = setup;
    this.#connect = connect;
    this.#calls = new Calls(agent);
  }

  async run(prompt: string): Promise<StopReason | null> {
    const agent = this.#agent;
    const { name, system, model, tools, journal } = agent;
    agent.emit({
      type: 'agent_start',
      atMs: journal.nowMs,
      name,
      model: model.spec.id,
      system,
      tools: tools.definitions,
    });
    tell(agent, prompt);
    try {
      let ending = this.#say(prompt);
      while (!ending) {
        const next = await this.#next();
        ending = 'stop' in next ? next : await this.#take(next);
      }
      this.#closeReply();
      this.#calls.report(ending.stop === 'error_timeout');
      return stop(agent, ending, this.#answer).stop;
    } catch (error) {
      if (error instanceof DriftError) throw new DriftError(error.message, { ...error, turn: agent.turn });
      this.#closeReply();
      this.#calls.report();
      throw error;
    } finally {
      for (const message of (await (await this.#connecting)?.close()) ?? []) warn(agent, message);
    }
  }

  async #next(): Promise<SessionEvent | Ending> {
    const { journal, budget } = this.#agent;
    if (budget.remainingMs <= 0) return budget.timedOut();
    const send = this.#outbox.splice(0);
    const input = objectOf({ ...(!this.#hasBegun && this.#setup), ...(send.length > 0 && { send }) });
    this.#hasBegun = true;
    const live = async (step: StepContext) => {
      this.#connecting ??= step.offClock(this.#connect());
      return { event: await (await this.#connecting).exchange(this.#setup, send, step) };
    };
    const result = await journal.step('session', input, live, budget.remainingMs);
    if (result.ended === 'done') return readEvent(result.value.event);
    if (result.ended === 'interrupted') return { stop: 'interrupted' };
    // The agent may have finished in time while the stream was broken.
    if ((await this.#connecting)?.isCutOff) throw new HarnessError('the event stream was down when the time ran out');
    return budget.timedOut();
  }

  #take(event: SessionEvent): Ending | undefined | Promise<Ending | undefined> {
    switch (event.type) {
      case 'session.status_running':
        if (this.#progress === 'asleep') this.#progress = 'awake';
        return undefined;
      case 'span.model_request_start':
        return this.#startRequest();
      case 'agent.message':
        return void this.#reply().texts.push(textIn(event.content));
      case 'agent.tool_use':
      case 'agent.custom_tool_use':
        return void this.#reply().calls.push(this.#calls.add(event));
      case 'span.model_request_end':
        return this.#endRequest(event);
      case 'agent.tool_result':
        this.#calls.addResult(event);
        return this.#afterCalls();
      case 'agent.thread_context_compacted':
        return this.#noteCompaction();
      case 'session.status_idle':
        return this.#idle(event.stop_reason);
      case 'session.error': {
        const { type, message, retry_status } = event.error;
        if (retry_status.type === 'retrying') return undefined;
        return this.#fail(type === 'billing_error' ? 'quota' : 'rejected', `the session failed (${type}): ${message}`);
      }
      case 'session.status_terminated':
      case 'session.deleted':
        return this.#fail('rejected', 'the service ended the session before the agent had finished');
      case 'failure':
        return this.#fail(event.kind, event.message);
    }
  }

  #say(text: string): Ending | undefined {
    this.#outbox.push({ type: 'user.message', content: [{ type: 'text', text }] });
    this.#progress = 'asleep';
    return this.#limit();
  }

  #limit(): Ending | undefined {
    return this.#agent.budget.exhausted() ?? this.#calls.stalls.ending;
  }

  #reply(): Draft {
    if (this.#draft) return this.#draft;
    const agent = this.#agent;
    agent.budget.takeTurn();
    agent.turn++;
    const atMs = agent.journal.nowMs;
    this.#draft = { atMs, durationMs: 0, texts: [], calls: [], usage: null, listCostUsd: 0, hasFailed: false };
    return this.#draft;
  }

  /** A request that the service tries again is the same turn, with the cost of both. */
  #startRequest(): Ending | undefined {
    if (this.#progress === 'asleep') this.#progress = 'awake';
    if (this.#draft?.hasFailed) {
      this.#draft.texts = [];
      return undefined;
    }
    this.#closeReply();
    this.#calls.report();
    return this.#limit() ?? void this.#reply();
  }

  #endRequest({ is_error, model_usage, list_cost_usd }: EventOf<'span.model_request_end'>): undefined {
    const draft = this.#reply();
    const { usage } = readAnthropicUsage(model_usage);
    draft.durationMs = this.#agent.journal.nowMs - draft.atMs;
    draft.hasFailed = is_error === true;
    draft.usage = usage ? addUsage(draft.usage ?? NO_USAGE, usage) : draft.usage;
    draft.listCostUsd = addCost(draft.listCostUsd, list_cost_usd);
    this.#progress = is_error ? 'awake' : 'replied';
  }

  #closeReply(isRefusal = false): void {
    const draft = this.#draft;
    this.#draft = undefined;
    if (!draft || (!draft.usage && draft.texts.length + draft.calls.length === 0)) return;
    const { budget, model, turn, emit } = this.#agent;
    const { id } = model.spec;
    const { atMs, durationMs, usage, calls } = draft;
    const costUsd = usage && costOf(model.spec, draft);
    budget.charge(usage, costUsd);
    this.#answer = draft.texts.join('\n\n');
    if (calls.length > 0) this.#progress = 'awake';
    const message = { role: 'assistant' as const, text: this.#answer, calls };
    const finish = isRefusal ? 'refusal' : draft.hasFailed ? 'unknown' : 'done';
    emit({ type: 'model_call', atMs, turn, model: id, durationMs, message, finish, usage, costUsd });
    if (!usage) warn(this.#agent, `${id} reported no usage, so token and cost caps cannot count it`);
  }

  /** Once a turn's calls have their results, a cap ends the trial without waiting for another request. */
  #afterCalls(): Ending | undefined {
    if (this.#draft || !this.#calls.haveResults) return undefined;
    this.#calls.report();
    return this.#limit();
  }

  #noteCompaction(): undefined {
    if (this.#progress === 'replied' && this.#draft?.usage) this.#closeReply();
    const { emit, journal } = this.#agent;
    const unknown = { summary: null, tokensBefore: null, tokensAfter: null };
    emit({ type: 'compact_boundary', atMs: journal.nowMs, strategy: 'summary', ...unknown });
  }

  async #idle({ type, event_ids = [] }: EventOf<'session.status_idle'>['stop_reason']): Promise<Ending | undefined> {
    const { budget, limits } = this.#agent;
    this.#closeReply(type === 'refusal');
    switch (type) {
      case 'requires_action':
        this.#outbox = await this.#calls.answer(event_ids);
        return budget.halted ?? this.#afterCalls();
      case 'end_turn':
        return this.#progress === 'asleep' ? undefined : this.#afterAnswer();
      case 'budget_reached':
        return {
          stop: 'error_max_budget_usd',
          detail: `the session reached its budget, max_cost_usd of $${limits.max_cost_usd}`,
        };
      case 'refusal':
        return { stop: 'refusal', detail: 'the model refused' };
      default:
        return this.#fail('rejected', `the session stopped with ${type}`);
    }
  }

  async #afterAnswer(): Promise<Ending | undefined> {
    const { goesOn, trial, budget } = this.#agent;
    if (this.#progress !== 'replied') {
      return this.#fail('rejected', 'the session went idle before the model had finished');
    }
    if (await goesOn?.(this.#answer)) return this.#say(trial.requests.at(-1) ?? '');
    return budget.halted ?? { stop: 'success', detail: budget.overshoot() };
  }

  #fail(kind: ModelFailure['kind'], message: string): Ending {
    this.#closeReply();
    const { journal, model, turn, emit } = this.#agent;
    const failure = { kind, message };
    emit({ type: 'model_failure', atMs: journal.nowMs, turn, model: model.spec.id, durationMs: 0, failure });
    return { stop: 'error_during_execution', detail: message };
  }
}
