import { stringifyJson } from '../base/json/json.ts';
import { entryOf } from '../base/maps.ts';
import { clip } from '../base/text.ts';
import type {
  AgentStartEvent,
  AgentStopEvent,
  CompactBoundaryEvent,
  ModelCallEvent,
  ModelFailureEvent,
  StatedTotals,
  ToolCallEvent,
  TrialEvent,
  UserMessageEvent,
} from '../core/event.ts';
import { serverCallEvents } from '../core/model/server-calls.ts';
import type { ToolDefinition } from '../core/tool.ts';

/** Epoch milliseconds, where the log gives them. `from` is by default the last time seen. */
export interface When {
  from?: number | undefined;
  at?: number | undefined;
}

export type Reply = Pick<ModelCallEvent, 'message'> &
  Partial<Omit<ModelCallEvent, 'type' | 'atMs' | 'durationMs' | 'turn' | 'agent' | 'replayed'>> & {
    /** What the reply held besides, in words. */
    unread?: string[];
  };
export type Result = Pick<ToolCallEvent, 'status' | 'output'> & Partial<Pick<ToolCallEvent, 'gate' | 'fullChars'>>;
export type Ending = Pick<AgentStopEvent, 'stop' | 'detail'>;

/** A placeholder for `atMs` until the trial's start time is known. */
const UNTIMED = Number.NaN;

/** Collects what one agent of a log said and did, in the log's order, and puts it in the order of our events. */
export class Conversation {
  name: string;
  model: string | null = null;
  system: string | undefined;
  tools: readonly ToolDefinition[] = [];
  ending: Ending = { stop: null };
  /** By default, the last reply that has text. */
  answer: string | null = null;
  readonly totals: StatedTotals = {};
  /** In the order asked. */
  readonly calls: ToolCallEvent[] = [];
  turns = 0;

  private readonly entries: (TrialEvent | Conversation)[] = [];
  private readonly unanswered = new Set<ToolCallEvent>();
  private readonly subagents = new Map<ToolCallEvent, Conversation[]>();
  private readonly gaps = new Set<string>();
  private first = UNTIMED;
  private last = UNTIMED;

  constructor(name: string) {
    this.name = name;
  }

  get isEmpty(): boolean {
    return this.entries.length === 0;
  }

  get startedAt(): number | undefined {
    return Number.isNaN(this.first) ? undefined : this.first;
  }

  /** Extends the conversation's time range to include `at`, and gives the time to put on an event. */
  seen(at: number | undefined): number {
    if (at === undefined) return this.last;
    if (!(this.first <= at)) this.first = at;
    if (!(this.last >= at)) this.last = at;
    return at;
  }

  /** Before the first reply this is part of the system prompt; later it is the harness speaking. */
  instruct(text: string, at?: number): void {
    if (!text) return;
    if (this.turns > 0) this.user(text, at, 'harness');
    else this.system = this.system ? `${this.system}\n\n${text}` : text;
  }

  user(text: string, at?: number, from?: UserMessageEvent['from']): void {
    this.entries.push({ type: 'user_message', atMs: this.seen(at), text, from });
  }

  /** Each call stays `skipped` until its result comes. */
  reply(reply: Reply, when: When = {}): ToolCallEvent[] {
    const { message, purpose, finish = 'done', usage = null, costUsd = null } = reply;
    if (!purpose) {
      for (const what of reply.unread ?? []) this.gap(what);
      if (message.calls.some(({ name }) => !name)) this.gap('a call of no known shape');
      this.turns++;
      this.model ??= reply.model ?? null;
      if (message.text) this.answer = message.text;
    }
    const turn = this.turns;
    const { atMs, durationMs } = this.span(when);
    const model = reply.model ?? (purpose ? null : this.model);
    const { vendorFinish, reasoningTokens, responseId, responseModel } = reply;
    // The fields are listed because spreading objects of varying shapes is slow on large logs.
    this.entries.push({
      type: 'model_call',
      atMs,
      durationMs,
      turn,
      purpose,
      model,
      message,
      finish,
      vendorFinish,
      usage,
      reasoningTokens,
      costUsd,
      responseId,
      responseModel,
    });
    if (purpose) return [];
    for (const call of serverCallEvents({ message, turn, atMs, durationMs })) {
      this.entries.push(call);
      this.calls.push(call);
    }
    return message.calls.map(({ id: callId, name, args }) => {
      const call: ToolCallEvent = {
        type: 'tool_call',
        atMs: atMs + durationMs,
        durationMs: 0,
        turn,
        callId,
        name,
        args,
        status: 'skipped',
        output: '',
      };
      this.entries.push(call);
      this.calls.push(call);
      this.unanswered.add(call);
      return call;
    });
  }

  /** Ids repeat, so a result belongs to the first unanswered call that fits, in the latest turn that has one. */
  waiting(fits: (call: ToolCallEvent) => boolean): ToolCallEvent | undefined {
    let found: ToolCallEvent | undefined;
    for (const call of this.unanswered) if (fits(call) && call.turn !== found?.turn) found = call;
    return found;
  }

  /** `call` is one of `calls`, or its id; an empty id means the next in line. */
  result(call: ToolCallEvent | string, result: Result, { from, at }: When = {}): ToolCallEvent | undefined {
    // `readCalls` adds a suffix to an id that is repeated within one reply.
    const event =
      typeof call !== 'string'
        ? call
        : (this.waiting(({ callId }) => callId === call || !call) ??
          this.waiting(({ callId }) => callId.startsWith(`${call}_`)));
    if (!event) {
      this.warn(`the log holds a result for the call "${call}", but not the call`);
      this.totals.mayLackCalls = true;
      return undefined;
    }
    this.unanswered.delete(event);
    return Object.assign(event, result, at !== undefined && this.span({ from: from ?? event.atMs, at }));
  }

  /** For a source in which only a result shows that a call took place: the others become warnings. */
  withdrawUnanswered(): void {
    for (const call of this.unanswered) {
      const place = this.entries.indexOf(call);
      const reply = this.entries
        .slice(0, place)
        .findLast((entry): entry is ModelCallEvent => 'type' in entry && entry.type === 'model_call');
      if (reply)
        reply.message = { ...reply.message, calls: reply.message.calls.filter(({ id }) => id !== call.callId) };
      const message = `the model asked for ${call.name} ${stringifyJson(call.args)}, but nothing shows that it ran`;
      this.entries[place] = { type: 'warning', atMs: call.atMs, message: clip(message, 2000) };
      this.calls.splice(this.calls.indexOf(call), 1);
      this.totals.mayLackCalls = true;
    }
    this.unanswered.clear();
  }

  failure(failure: ModelFailureEvent['failure'], when: When = {}): void {
    this.entries.push({ type: 'model_failure', ...this.span(when), turn: this.turns + 1, model: this.model, failure });
  }

  compaction(known: Partial<CompactBoundaryEvent>, at?: number): CompactBoundaryEvent {
    const unknown = { strategy: 'summary', summary: null, tokensBefore: null, tokensAfter: null } as const;
    const event: CompactBoundaryEvent = { type: 'compact_boundary', atMs: this.seen(at), ...unknown, ...known };
    this.entries.push(event);
    return event;
  }

  warn(message: string): void {
    this.entries.push({ type: 'warning', atMs: this.last, message });
  }

  /**
   * Notes something that was not read and may have been a call or a reply, so that no check passes for the lack of one.
   * `what` is for a warning, where the log has not given one.
   */
  gap(what?: string): void {
    Object.assign(this.totals, { mayLackCalls: true, mayLackReplies: true });
    if (what) this.gaps.add(what);
  }

  /** Adds a finished subagent: before the call that started it, or here if the log names none. */
  adopt(subagent: Conversation, call?: ToolCallEvent): void {
    if (call) entryOf(this.subagents, call, () => []).push(subagent);
    else this.entries.push(subagent);
    if (subagent.totals.mayLackCalls) this.totals.mayLackCalls = true;
    if (subagent.totals.mayLackReplies) this.totals.mayLackReplies = true;
    this.seen(subagent.startedAt);
    if (subagent.startedAt !== undefined) this.seen(subagent.last);
  }

  /** The whole trial. Call it once. */
  finish(): { events: TrialEvent[]; startedAt: number | undefined } {
    const events: TrialEvent[] = [];
    this.collect(events, {}, { count: 0 });
    let atMs = 0;
    for (const event of events) {
      if (!Number.isNaN(event.atMs)) atMs = toMicroseconds(event.atMs - this.first);
      event.atMs = atMs;
    }
    const { totals } = this;
    if (totals.durationMs === undefined && !(this.last > this.first)) totals.durationMs = null;
    if (totals.costUsd === undefined && this.turns === 0) totals.costUsd = null;
    if (Object.keys(totals).length > 0) Object.assign(events.at(-1) ?? {}, { totals });
    return { events, startedAt: this.startedAt };
  }

  private span({ from, at }: When): { atMs: number; durationMs: number } {
    const start = Number.isFinite(from) ? this.seen(from) : this.last;
    const end = this.seen(at);
    return start <= end ? { atMs: start, durationMs: toMicroseconds(end - start) } : { atMs: end, durationMs: 0 };
  }

  private collect(events: TrialEvent[], origin: Partial<AgentStartEvent>, subagents: { count: number }): void {
    const { name, model, system, tools, answer } = this;
    const { agent } = origin;
    const add = (event: TrialEvent) => events.push(agent ? Object.assign(event, { agent }) : event);
    const addSubagent = (subagent: Conversation, callId?: string) =>
      subagent.collect(events, { agent: `${subagent.name}-${++subagents.count}`, callId, parent: agent }, subagents);
    for (const call of this.unanswered) {
      call.mayHaveRun = true;
      this.warn(`the log holds no result for a call of ${call.name}`);
    }
    for (const what of this.gaps) this.warn(`${what} is left out`);
    add({ type: 'agent_start', atMs: this.first, name, model, system, tools, ...origin });
    for (const entry of this.entries) {
      if (entry instanceof Conversation) addSubagent(entry);
      else {
        if (entry.type === 'tool_call')
          for (const one of this.subagents.get(entry) ?? []) addSubagent(one, entry.callId);
        add(entry);
      }
    }
    add({ type: 'agent_stop', atMs: this.last, ...this.ending, answer });
  }
}

function toMicroseconds(ms: number): number {
  return Math.round(ms * 1000) / 1000;
}
