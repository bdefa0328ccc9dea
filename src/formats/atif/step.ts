import { isRecord, type JsonObject } from '../../base/json/json.ts';
import { PURPOSES, type ToolCallEvent } from '../../core/event.ts';
import type { Log } from '../../core/importer.ts';
import { FINISHES } from '../../core/model/finish.ts';
import { CALL_STATUSES } from '../../core/tool.ts';
import { countOf, objectOf, objectsOf, textOf } from '../../providers/fields.ts';
import { readCalls } from '../../providers/replies.ts';
import { contentText, oneOf, timeOf } from '../content.ts';
import type { Conversation, Reply } from '../conversation.ts';
import { unreadCalls, unreadParts } from '../unread.ts';

const SPEAKERS = ['script', 'model', 'verifier', 'harness'] as const;

interface Tally {
  calls: number;
  priced: number;
  /** Results that were logged before their calls, by id. */
  early: Map<string, JsonObject>;
}

export function resultsOf({ observation }: JsonObject): JsonObject[] {
  const { results, content } = objectOf(observation);
  return content === undefined ? objectsOf(results) : [objectOf(observation)];
}

/** Gives the step's results, each with the call that it answers. */
export function addStep(conversation: Conversation, step: JsonObject, tally: Tally, log: Log) {
  const at = timeOf(step.timestamp);
  const text = contentText(step.message);
  const results = resultsOf(step);
  const [, answered] = /^Tool result for (\S+)$/.exec(text) ?? [];
  if (step.source === 'user') {
    const { from } = objectOf(objectOf(step.extra).retake);
    if (text) conversation.user(text, at, oneOf(SPEAKERS, from));
  } else if (step.source === 'agent') addReply(conversation, step, tally, at);
  else if (step.source !== 'system') {
    log.unknownType(step.source);
    conversation.gap();
  } else if (objectOf(step.extra).context_management) conversation.compaction({ summary: text || null }, at);
  else if (answered && results[0]) tally.early.set(answered, results.splice(0)[0] ?? {});
  else conversation.instruct(text, at);

  for (const what of unreadCalls(step, step.source === 'agent' ? ['tool_calls'] : [])) conversation.gap(what);

  for (const [id, result] of tally.early) {
    const call = conversation.waiting(({ callId }) => callId === id);
    if (call && tally.early.delete(id)) answer(conversation, call, result);
  }
  return results.map((result) => {
    const id = textOf(result.source_call_id);
    const call = conversation.waiting(({ callId, turn }) =>
      id ? callId === id : step.source === 'agent' && turn === conversation.turns,
    );
    if (id && !conversation.calls.some(({ callId }) => callId === id)) conversation.totals.mayLackCalls = true;
    if (call) answer(conversation, call, result);
    // An agent with no tool calls is told what happened in a message.
    else if (result.content) conversation.user(contentText(result.content), at, 'harness');
    return { result, call };
  });
}

function answer(conversation: Conversation, call: ToolCallEvent, result: JsonObject): void {
  const extra = objectOf(result.extra);
  const hasFailed = extra.is_error === true || objectOf(result.result).success === false;
  const status = oneOf(CALL_STATUSES, objectOf(extra.retake).status) ?? (hasFailed ? 'failed' : 'ok');
  conversation.result(call, { status, output: contentText(result.content) });
}

function addReply(conversation: Conversation, step: JsonObject, tally: Tally, at: number | undefined): void {
  const own = objectOf(objectOf(step.extra).retake);
  const purpose = oneOf(PURPOSES, own.purpose);
  const count = countOf(step.llm_call_count) ?? 1;
  if (purpose !== 'judge' && purpose !== 'user') tally.calls += count;
  const asked = objectsOf(step.tool_calls).map((call) => ({
    id: call.tool_call_id ?? call.id,
    name: call.function_name ?? call.name,
    args: call.arguments,
  }));
  if (count === 0 && asked.length === 0 && !isRecord(step.metrics)) return;
  const metrics = objectOf(step.metrics);
  const input = countOf(metrics.prompt_tokens);
  const costUsd = countOf(metrics.cost_usd) ?? null;
  if (costUsd !== null) tally.priced++;
  const reply: Reply = {
    message: {
      role: 'assistant',
      text: contentText(step.message),
      commentary: textOf(own.commentary) || undefined,
      reasoning: textOf(step.reasoning_content) || undefined,
      calls: readCalls(asked, conversation.turns + 1),
    },
    model: textOf(step.model_name) || undefined,
    finish: oneOf(FINISHES, own.finish),
    purpose,
    unread: unreadParts(step.message),
    costUsd,
    usage:
      input === undefined
        ? null
        : {
            input,
            output: countOf(metrics.completion_tokens) ?? 0,
            cache_read: countOf(metrics.cached_tokens) ?? 0,
            cache_write: countOf(objectOf(metrics.extra).cache_creation_input_tokens) ?? 0,
          },
  };
  conversation.reply(reply, { at });
}
