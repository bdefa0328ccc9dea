import {
  type Context,
  type HrTime,
  ROOT_CONTEXT,
  type Span,
  SpanKind,
  SpanStatusCode,
  type Tracer,
  trace,
} from '@opentelemetry/api';
import type { JsonObject } from '../base/json/json.ts';
import type {
  AgentStartEvent,
  AgentStopEvent,
  CompactBoundaryEvent,
  HarnessEvent,
  ModelCallEvent,
  ModelFailureEvent,
  ToolCallEvent,
  TrialEvent,
} from '../core/event.ts';
import { GAP_ATTRIBUTES } from '../core/gap-attributes.ts';
import { scoreOf } from '../core/row-status.ts';
import type { Grade, TrialRecord } from '../core/trial.ts';
import { describeExchange, describeReply, describeToolCall, describeTrial, setJson, splitModel } from './attributes.ts';
import { replyMessage, textMessage, textPart, toolDefinition, toolMessage } from './content.ts';

interface TurnSpan {
  number: number;
  span: Span;
  context: Context;
  endMs: number;
}

/** The agent, or one subagent. */
interface AgentSpans {
  span: Span;
  context: Context;
  turn?: TurnSpan;
  /** Messages that no chat span holds yet, and the number of those before them. */
  unsent: JsonObject[];
  sentCount: number;
}

/** Makes and ends every span of one finished trial, as a trace of its own. */
export function traceTrial(tracer: Tracer, record: TrialRecord, withContent: boolean): void {
  const spans = new TrialSpans(tracer, record, withContent);
  for (const event of record.events) spans.add(event);
  spans.end();
}

/** The context in which the children of `span` start. */
function childrenOf(span: Span): Context {
  return trace.setSpan(ROOT_CONTEXT, span);
}

/** Attributes are set one at a time, because the SDK copies those given to `startSpan` three times over. */
class TrialSpans {
  private readonly tracer: Tracer;
  private readonly record: TrialRecord;
  private readonly withContent: boolean;
  private readonly agent: Span;
  private readonly root: AgentSpans;
  private readonly subagents = new Map<string, AgentSpans>();
  /** Spans of calls that start subagents. They begin before the call's event, since they are the subagents' parents. */
  private readonly earlyCalls = new Map<ToolCallEvent, Span>();
  private endMs = 0;
  private responseId: string | undefined;

  constructor(tracer: Tracer, record: TrialRecord, withContent: boolean) {
    this.tracer = tracer;
    this.record = record;
    this.withContent = withContent;
    this.root = this.openFrame(0, ROOT_CONTEXT);
    this.agent = this.root.span;
  }

  add(event: TrialEvent): void {
    this.endMs = Math.max(this.endMs, event.atMs);
    const frame = this.frameOf(event);
    switch (event.type) {
      case 'agent_start':
        this.describeAgent(frame.span, event);
        break;
      case 'user_message':
        if (this.withContent) frame.unsent.push(textMessage('user', event.text));
        break;
      case 'model_call':
      case 'model_failure':
        this.addChat(frame, event);
        break;
      case 'tool_call':
        this.addToolCall(frame, event);
        break;
      case 'compact_boundary':
        this.addBoundary(frame, event);
        break;
      case 'harness':
        this.addHarnessEvent(frame, event);
        break;
      case 'warning':
        frame.span.addEvent('retake.warning', this.withContent ? { message: event.message } : {}, this.at(event.atMs));
        break;
      case 'outcome':
        if (this.withContent) setJson(this.agent, 'retake.outcome', event.outcome);
        break;
      case 'agent_stop':
        if (event.agent !== undefined) this.endSubagent(event.agent, event);
        for (const [flag, name] of GAP_ATTRIBUTES) if (event.totals?.[flag]) this.agent.setAttribute(name, true);
        break;
      default:
        event satisfies never;
    }
  }

  end(): void {
    const { row } = this.record;
    const endTime = this.at(this.endMs);
    // Drift can end a trial inside a subagent.
    for (const id of this.subagents.keys()) this.endSubagent(id, { atMs: this.endMs, stop: null });
    this.endTurn(this.root);
    describeTrial(this.agent, row);
    if (this.withContent) describeExchange(this.agent, this.record);
    if (row.error) this.fail(this.agent, row.error.kind, row.error.message);
    else if (row.stop?.startsWith('error_')) this.fail(this.agent, row.stop, row.stop_detail);
    for (const grade of row.grades) this.addGrade(grade, endTime);
    this.agent.end(endTime);
  }

  private frameOf(event: TrialEvent): AgentSpans {
    if (event.agent === undefined) return this.root;
    let frame = this.subagents.get(event.agent);
    if (!frame) {
      frame = this.openFrame(event.atMs, event.type === 'agent_start' ? this.callerOf(event) : this.root.context);
      frame.span.setAttribute('retake.agent.id', event.agent);
      this.subagents.set(event.agent, frame);
    }
    return frame;
  }

  private openFrame(atMs: number, parent: Context): AgentSpans {
    const span = this.start('invoke_agent', SpanKind.INTERNAL, atMs, parent);
    span.setAttribute('gen_ai.operation.name', 'invoke_agent');
    return { span, context: childrenOf(span), unsent: [], sentCount: 0 };
  }

  /** The span of the call that started a subagent. That call's event comes after the subagent's own. */
  private callerOf(start: AgentStartEvent): Context {
    const { events } = this.record;
    const parent = (start.parent && this.subagents.get(start.parent)) || this.root;
    const call = events
      .slice(events.indexOf(start))
      .find((event) => event.type === 'tool_call' && event.callId === start.callId && event.agent === start.parent);
    if (call?.type !== 'tool_call') return parent.context;
    const span = this.startCall(parent, call);
    this.earlyCalls.set(call, span);
    return childrenOf(span);
  }

  private endSubagent(id: string, { atMs, stop, detail }: Pick<AgentStopEvent, 'atMs' | 'stop' | 'detail'>): void {
    const frame = this.subagents.get(id);
    if (!frame) return;
    this.subagents.delete(id);
    this.endTurn(frame);
    if (stop) frame.span.setAttribute('retake.stop', stop);
    if (stop?.startsWith('error_')) this.fail(frame.span, stop, detail);
    frame.span.end(this.at(atMs));
  }

  private addHarnessEvent(frame: AgentSpans, { part, action, message, callId, data, atMs }: HarnessEvent): void {
    const { turn } = frame;
    const turnOfCall = callId && turn && this.turnOf(frame, { turn: turn.number, atMs, durationMs: 0 });
    const span = this.start(`${part} ${action}`, SpanKind.INTERNAL, atMs, turnOfCall || frame.context);
    span.setAttribute('retake.harness.part', part);
    span.setAttribute('retake.harness.action', action);
    if (callId) span.setAttribute('gen_ai.tool.call.id', callId);
    if (this.withContent) span.setAttribute('retake.harness.message', message);
    if (this.withContent && data !== undefined) setJson(span, 'retake.harness.data', data);
    span.end(this.at(atMs));
  }

  private addBoundary(
    frame: AgentSpans,
    { strategy, summary, tokensBefore, tokensAfter, atMs }: CompactBoundaryEvent,
  ): void {
    const span = this.start('compact_boundary', SpanKind.INTERNAL, atMs, frame.context);
    span.setAttribute('retake.compact.strategy', strategy);
    if (tokensBefore !== null) span.setAttribute('retake.compact.tokens_before', tokensBefore);
    if (tokensAfter !== null) span.setAttribute('retake.compact.tokens_after', tokensAfter);
    if (this.withContent && summary) span.setAttribute('retake.compact.summary', summary);
    span.end(this.at(atMs));
  }

  private describeAgent(span: Span, { name, model, system, tools }: AgentStartEvent): void {
    span.updateName(`invoke_agent ${name}`);
    span.setAttribute('gen_ai.agent.name', name);
    if (model) span.setAttribute('gen_ai.request.model', splitModel(model).id);
    if (!this.withContent) return;
    if (system !== undefined) setJson(span, 'gen_ai.system_instructions', [textPart(system)]);
    setJson(span, 'gen_ai.tool.definitions', tools.map(toolDefinition));
  }

  private addChat(frame: AgentSpans, event: ModelCallEvent | ModelFailureEvent): void {
    const model = event.model ? splitModel(event.model) : undefined;
    const isJudge = event.purpose === 'judge';
    // The agent's calls and a guard's belong to a turn. Others, such as a judge's, go directly under the agent.
    const parent = !event.purpose || event.purpose === 'guard' ? this.turnOf(frame, event) : frame.context;
    this.endMs = Math.max(this.endMs, event.atMs + event.durationMs);
    const span = this.start(model ? `chat ${model.id}` : 'chat', SpanKind.CLIENT, event.atMs, parent);
    if (event.purpose) span.setAttribute('retake.purpose', event.purpose);
    if (isJudge) {
      span.setAttribute('retake.replayed', event.model !== 'stub' && this.record.row.judge_paid_usd === undefined);
    }
    if ('replayed' in event) span.setAttribute('retake.replayed', true);
    span.setAttribute('gen_ai.operation.name', 'chat');
    span.setAttribute('gen_ai.provider.name', model?.provider ?? 'unknown');
    if (model) span.setAttribute('gen_ai.request.model', model.id);
    if (event.type === 'model_call') {
      describeReply(span, event);
      if (!event.purpose && frame === this.root) this.responseId = event.responseId;
    } else {
      const { failure } = event;
      this.fail(span, failure.kind, failure.message);
      if ('status' in failure && failure.status) span.setAttribute('http.response.status_code', failure.status);
    }
    if (this.withContent && !event.purpose) this.addMessages(frame, span, event);
    span.end(this.at(event.atMs + event.durationMs));
  }

  /** Each chat span holds only the messages that are new, so that size grows with the turns and not their square. */
  private addMessages(frame: AgentSpans, span: Span, event: ModelCallEvent | ModelFailureEvent): void {
    setJson(span, 'gen_ai.input.messages', frame.unsent);
    span.setAttribute('retake.input.messages_before', frame.sentCount);
    frame.sentCount += frame.unsent.length;
    frame.unsent = [];
    if (event.type !== 'model_call') return;
    setJson(span, 'gen_ai.output.messages', [replyMessage(event)]);
    frame.sentCount++;
  }

  private startCall(frame: AgentSpans, call: ToolCallEvent): Span {
    const early = this.earlyCalls.get(call);
    return early ?? this.start(`execute_tool ${call.name}`, SpanKind.INTERNAL, call.atMs, this.turnOf(frame, call));
  }

  private addToolCall(frame: AgentSpans, event: ToolCallEvent): void {
    const { status } = event;
    const span = this.startCall(frame, event);
    describeToolCall(span, event);
    // A denied or skipped call is the harness doing its job, not a fault.
    if (status === 'failed' || status === 'invalid' || status === 'timeout') this.fail(span, status, event.output);
    if (this.withContent) {
      setJson(span, 'gen_ai.tool.call.arguments', event.args);
      span.setAttribute('gen_ai.tool.call.result', event.output);
      frame.unsent.push(toolMessage(event));
    }
    span.end(this.at(event.atMs + event.durationMs));
  }

  private addGrade(grade: Grade, time: HrTime): void {
    const { grader, criterion, verdict, reason } = grade;
    const attributes: Record<string, string | number> = {
      'gen_ai.evaluation.name': criterion ?? grader,
      'gen_ai.evaluation.score.label': verdict,
    };
    const score = scoreOf(grade);
    if (score !== undefined) attributes['gen_ai.evaluation.score.value'] = score;
    if (verdict === 'error') attributes['error.type'] = 'grader';
    if (this.responseId) attributes['gen_ai.response.id'] = this.responseId;
    if (this.withContent) attributes['gen_ai.evaluation.explanation'] = reason;
    this.agent.addEvent('gen_ai.evaluation.result', attributes, time);
  }

  /** The context of the event's turn. Starts the turn's span if needed, and extends it to cover the event. */
  private turnOf(
    frame: AgentSpans,
    { turn: number, atMs, durationMs }: Pick<ToolCallEvent, 'turn' | 'atMs' | 'durationMs'>,
  ): Context {
    if (frame.turn?.number !== number) {
      this.endTurn(frame);
      const span = this.start(`turn ${number}`, SpanKind.INTERNAL, atMs, frame.context);
      span.setAttribute('retake.turn', number);
      frame.turn = { number, span, context: childrenOf(span), endMs: atMs };
    }
    frame.turn.endMs = Math.max(frame.turn.endMs, atMs + durationMs);
    this.endMs = Math.max(this.endMs, frame.turn.endMs);
    return frame.turn.context;
  }

  private endTurn({ turn }: AgentSpans): void {
    turn?.span.end(this.at(turn.endMs));
  }

  private start(name: string, kind: SpanKind, atMs: number, parent: Context): Span {
    const span = this.tracer.startSpan(name, { kind, startTime: this.at(atMs) }, parent);
    if (this.record.row.source === 'replay') span.setAttribute('retake.replayed', true);
    return span;
  }

  /** Error texts quote prompts, arguments and answers, so they count as content. */
  private fail(span: Span, type: string, message: string | undefined): void {
    span.setAttribute('error.type', type);
    span.setStatus({ code: SpanStatusCode.ERROR, message: this.withContent ? message : undefined });
  }

  /** Seconds and nanoseconds are separate, since epoch nanoseconds do not fit in a number. */
  private at(atMs: number): HrTime {
    const { startedAt } = this.record;
    const nanos = Math.round(((startedAt % 1000) + atMs) * 1e6);
    return [Math.floor(startedAt / 1000) + Math.floor(nanos / 1e9), nanos % 1e9];
  }
}
