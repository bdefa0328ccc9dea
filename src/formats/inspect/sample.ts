import type { Json, JsonObject } from '../../base/json/json.ts';
import type { ToolCallEvent } from '../../core/event.ts';
import type { ServerCall } from '../../core/model/message.ts';
import { argumentsOf, outputText } from '../../core/model/server-calls.ts';
import type { Usage } from '../../core/model/usage.ts';
import type { CallStatus } from '../../core/tool.ts';
import { countOf, joinParts, listOf, objectOf, objectsOf, textOf } from '../../providers/fields.ts';
import { readCalls } from '../../providers/replies.ts';
import { contentText, endingOf, finishOf, readTools, sumUsage, timeOf, unseenMessages } from '../content.ts';
import { Conversation, type Reply, type Result } from '../conversation.ts';
import { ofType, unreadCalls, unreadParts } from '../unread.ts';

const ERRORS = new Map<unknown, CallStatus>([
  ['approval', 'denied'],
  ['parsing', 'invalid'],
  ['timeout', 'timeout'],
]);

/** Events that hold no call and no reply of the agent's. */
const BOOKKEEPING =
  /^(sample_(init|limit)|sandbox|state|store|approval|input|score(_edit)?|error|logger|info|step|subtask|tool|branch|anchor|checkpoint|interrupt)$/;

/** From the sample's events, which hold every model call; failing those, from its final messages. */
export function readSampleTranscript(sample: JsonObject): Conversation {
  const conversation = new Conversation('inspect');
  const events = objectsOf(sample.events);
  const messages = objectsOf(sample.messages);
  if (events.some(({ event }) => event === 'model')) {
    addEvents(conversation, events, objectsOf(objectOf(sample.events_data).messages ?? sample.message_pool));
    for (const message of messages) if (message.role === 'tool') addMessage(conversation, message);
    return conversation;
  }
  for (const message of messages) addMessage(conversation, message);
  const results = Math.max(
    messages.filter(({ role }) => role === 'tool').length,
    events.filter(({ event }) => event === 'tool').length,
  );
  if (results > conversation.calls.length) conversation.totals.mayLackCalls = true;
  const output = objectOf(sample.output);
  conversation.totals.modelCalls = null;
  conversation.totals.usage =
    sumUsage(Object.values(objectOf(sample.model_usage)).map(usageOf)) ??
    (conversation.turns === 1 ? usageOf(output.usage) : null);
  conversation.ending = endingOf(replyOf(output, conversation.turns));
  return conversation;
}

interface Scope {
  conversation: Conversation;
  isScoring: boolean;
  isInAgent?: boolean;
  /** Set on the span in which a subagent may work, with the call that it serves. */
  parent?: Conversation | undefined;
  call?: ToolCallEvent | undefined;
  awaitsCall?: boolean;
}

/** Events in a tool's span or a nested agent's span belong to a subagent, and those in a scorer's span to a judge. */
function openScope({ type, name }: JsonObject, within: Scope): Scope {
  const isApart = type === 'tool' || (type === 'agent' && within.isInAgent && within.conversation.turns > 0);
  return {
    conversation: isApart ? new Conversation(textOf(name) || 'subagent') : within.conversation,
    parent: isApart ? within.conversation : undefined,
    awaitsCall: type === 'tool',
    isScoring: within.isScoring || type === 'scorer' || type === 'scorers',
    isInAgent: within.isInAgent || type === 'agent',
  };
}

function closeScope(scope: Scope | undefined): void {
  if (!scope) return;
  if (!scope.conversation.isEmpty) scope.parent?.adopt(scope.conversation, scope.call);
  scope.parent = undefined;
}

function addEvents(main: Conversation, events: readonly JsonObject[], pool: readonly JsonObject[]): void {
  const scopes = new Map<unknown, Scope>();
  const outermost: Scope = { conversation: main, isScoring: false };
  for (const event of events) {
    const within = scopes.get(event.event === 'span_begin' ? event.parent_id : event.span_id) ?? outermost;
    if (event.event === 'span_begin') scopes.set(event.id ?? '', openScope(event, within));
    else if (event.event === 'span_end') closeScope(scopes.get(event.id));
    else if (event.event === 'step' && event.type === 'scorer') outermost.isScoring = true;
    else if (event.event === 'model') addModelCall(within.conversation, event, pool, within.isScoring);
    else if (event.event === 'compaction') {
      within.conversation.compaction(
        { tokensBefore: countOf(event.tokens_before) ?? null, tokensAfter: countOf(event.tokens_after) ?? null },
        timeOf(event.timestamp),
      );
    } else if (event.event === 'tool' && !within.isScoring) {
      // A call's own event is the first in its span.
      const caller = within.awaitsCall ? within.parent : undefined;
      const call = addToolEvent(caller ?? within.conversation, event, pool);
      if (caller) Object.assign(within, { call, awaitsCall: false });
    } else if (within.isScoring) continue;
    else if (event.event === 'subtask' && event.events) addSubagent(within.conversation, event, pool);
    else if (event.event === 'approval' && event.modified)
      main.gap('the call that an approver ran in place of another');
    else if (!BOOKKEEPING.test(textOf(event.event))) main.gap(ofType('an event', event.event));
  }
  for (const scope of [...scopes.values()].reverse()) closeScope(scope);
}

function addToolEvent(conversation: Conversation, event: JsonObject, pool: readonly JsonObject[]) {
  const when = { from: timeOf(event.timestamp), at: timeOf(event.completed) };
  // A call that a limit or a cancellation cut off has no result.
  const call = event.pending
    ? conversation.waiting(({ callId }) => callId === event.id)
    : conversation.result(textOf(event.id), resultOf(event.result, event.error), when);
  addSubagent(conversation, event, pool, call);
  return call;
}

/** Older logs nest the events of a tool or a subtask in its own. */
function addSubagent(parent: Conversation, event: JsonObject, pool: readonly JsonObject[], call?: ToolCallEvent): void {
  const subagent = new Conversation(textOf(event.function ?? event.name) || 'subagent');
  addEvents(subagent, objectsOf(event.events), pool);
  if (!subagent.isEmpty || subagent.totals.mayLackCalls) parent.adopt(subagent, call);
}

function addModelCall(
  conversation: Conversation,
  event: JsonObject,
  pool: readonly JsonObject[],
  isJudge: boolean,
): void {
  const when = { from: timeOf(event.timestamp), at: timeOf(event.completed) };
  const reply = { ...replyOf(objectOf(event.output), conversation.turns + 1), model: textOf(event.model) || undefined };
  if (isJudge) {
    conversation.reply({ ...reply, purpose: 'judge' });
    return;
  }
  // Newer logs keep each message once, and give a call's input as ranges of them.
  const pooled = listOf(event.input_refs).flatMap((range) => pool.slice(...listOf(range).map(Number)));
  for (const message of unseenMessages([...objectsOf(event.input), ...pooled], conversation))
    addMessage(conversation, message);
  if (conversation.tools.length === 0) conversation.tools = readTools(event.tools);
  if (event.error) conversation.failure({ kind: 'rejected', message: textOf(event.error) }, when);
  else {
    conversation.reply(reply, when);
    conversation.ending = endingOf(reply);
  }
}

function addMessage(conversation: Conversation, message: JsonObject): void {
  const { role, content } = message;
  if (role === 'system') conversation.instruct(contentText(content));
  else if (role === 'user') conversation.user(contentText(content));
  else if (role === 'assistant') conversation.reply(replyOf({ choices: [{ message }] }, conversation.turns + 1));
  else if (role !== 'tool') conversation.gap(ofType('a message', role));
  else {
    const call = conversation.waiting(({ callId }) => callId === message.tool_call_id);
    if (call) conversation.result(call, resultOf(content, message.error));
  }
}

function resultOf(content: Json | undefined, error: Json | undefined): Result {
  const { type, message } = objectOf(error);
  return error
    ? { status: ERRORS.get(type) ?? 'failed', output: textOf(message) }
    : { status: 'ok', output: contentText(content) };
}

function serverCallOf({ id, tool_type, name, context, arguments: args, result, error }: JsonObject): ServerCall {
  const server = textOf(tool_type === 'mcp_call' ? context : tool_type) || textOf(name);
  return {
    id: textOf(id) || server,
    // For a web search, `name` is the action that it took.
    name: tool_type === 'web_search' ? server : textOf(name) || server,
    server,
    args: argumentsOf(args),
    status: error ? 'failed' : 'ok',
    output: outputText(error || result),
  };
}

function replyOf(output: JsonObject, turn: number): Reply {
  const choice = objectsOf(output.choices)[0] ?? {};
  const { content, tool_calls } = objectOf(choice.message);
  const parts = objectsOf(content);
  const serverCalls = parts.filter(({ type }) => type === 'tool_use').map(serverCallOf);
  const calls = objectsOf(tool_calls).map((call) => ({ id: call.id, name: call.function, args: call.arguments }));
  return {
    message: {
      role: 'assistant',
      text: textOf(content) || joinParts(parts, 'text', 'text', '\n'),
      reasoning:
        joinParts(
          parts.filter((part) => !part.redacted),
          'reasoning',
          'reasoning',
          '\n\n',
        ) || undefined,
      calls: readCalls(calls, turn),
      ...(serverCalls.length > 0 && { serverCalls }),
    },
    unread: [
      ...unreadParts(
        parts.length > 0
          ? listOf(content).filter((part) => !/^(data|tool_use)$/.test(textOf(objectOf(part).type)))
          : content,
      ),
      ...unreadCalls(objectOf(choice.message), ['tool_calls']),
    ],
    ...finishOf(choice.stop_reason === 'unknown' ? '' : textOf(choice.stop_reason)),
    usage: usageOf(output.usage),
    costUsd: countOf(objectOf(output.usage).total_cost) ?? null,
  };
}

/** Whether the input count includes the cached tokens varies with provider and version. The total shows which. */
function usageOf(reported: Json | undefined): Usage | null {
  const counts = objectOf(reported);
  const input = countOf(counts.input_tokens);
  if (input === undefined) return null;
  const output = countOf(counts.output_tokens) ?? 0;
  const cache_read = countOf(counts.input_tokens_cache_read) ?? 0;
  const cache_write = countOf(counts.input_tokens_cache_write) ?? 0;
  const cached = cache_read + cache_write;
  const isApart = input < cached || (countOf(counts.total_tokens) ?? 0) >= input + cached + output;
  return { input: isApart ? input + cached : input, output, cache_read, cache_write };
}
