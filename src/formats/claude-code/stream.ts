import type { JsonObject } from '../../base/json/json.ts';
import { STOP_REASONS } from '../../core/event.ts';
import type { ImportedTrial, Importer, Log, LogRecord } from '../../core/importer.ts';
import type { Usage } from '../../core/model/usage.ts';
import { readAnthropicUsage } from '../../providers/anthropic/client.ts';
import { countOf, listOf, objectOf, objectsOf, textOf } from '../../providers/fields.ts';
import { oneOf, readTools, sumUsage } from '../content.ts';
import type { Conversation, Ending } from '../conversation.ts';
import { essentials, joinThreads, splitThreads } from './thread.ts';

const READ = ['system', 'user', 'assistant', 'result'];
const BOOKKEEPING =
  /^(rate_limit_event|tool_progress|tool_use_summary|auth_status|keep_alive|prompt_suggestion|control_\w+)$/;

const UNREAD: JsonObject = {};

/** What Claude Code and the Claude Agent SDK print as stream-json. Each session in the file is a trial. */
export const claudeStream: Importer = {
  recognises: ({ head }) => head.some(isStreamLine),

  async *read(log) {
    const reader = new StreamReader(log);
    for await (const record of log.records({ keepPlace: true })) yield* reader.add(record);
    yield* reader.finish();
  },
};

export const isStreamLine = (line: JsonObject): boolean => 'session_id' in line && READ.includes(textOf(line.type));

/** Takes lines one at a time, and gives each session once it is whole. */
export class StreamReader {
  readonly #log: Pick<Log, 'unknownType'>;
  readonly #lines: JsonObject[] = [];
  readonly #streaming = new Map<unknown, JsonObject>();
  #session: unknown;

  constructor(log: Pick<Log, 'unknownType'>) {
    this.#log = log;
  }

  add({ value, line }: LogRecord): ImportedTrial[] {
    const ended: ImportedTrial[] = [];
    if (value.subtype === 'init' || value.type === 'result') {
      if (this.#session !== undefined && value.session_id !== this.#session)
        ended.push(readSession(this.#lines.splice(0)));
      this.#session = value.session_id;
    }
    if (value.type === 'stream_event') addFinalUsage(this.#lines, value, this.#streaming);
    else if (READ.includes(textOf(value.type))) this.#lines.push(essentials(value));
    else if (!BOOKKEEPING.test(textOf(value.type))) {
      this.#log.unknownType(value.type, line);
      this.#lines.push(UNREAD);
    }
    return ended;
  }

  finish(): ImportedTrial[] {
    return this.#lines.some((one) => one !== UNREAD) ? [readSession(this.#lines)] : [];
  }
}

/** An assistant line holds the usage as it stood when the reply began. Partial messages, where printed, correct it. */
function addFinalUsage(lines: JsonObject[], line: JsonObject, streaming: Map<unknown, JsonObject>): void {
  const { type, message, delta, usage } = objectOf(line.event);
  const parent_tool_use_id = line.parent_tool_use_id ?? null;
  if (type === 'message_start') streaming.set(parent_tool_use_id, objectOf(message));
  const begun = streaming.get(parent_tool_use_id);
  if (type !== 'message_delta' || !begun) return;
  const ended = { ...begun, ...objectOf(delta), content: [], usage: { ...objectOf(begun.usage), ...objectOf(usage) } };
  lines.push({ type: 'assistant', parent_tool_use_id, message: ended });
}

function readSession(lines: readonly JsonObject[]): ImportedTrial {
  const { main, subagents } = splitThreads(lines, (line) => textOf(line.parent_tool_use_id));
  const conversation = joinThreads(main, subagents);
  if (lines.includes(UNREAD)) conversation.gap();
  const init = lines.find(({ subtype }) => subtype === 'init') ?? {};
  conversation.model = textOf(init.model) || conversation.model;
  conversation.tools = readTools(init.tools);
  const results = lines.filter(({ type }) => type === 'result');
  const calls = [main, ...subagents.values()].flatMap((thread) => thread.conversation.calls);
  for (const { tool_use_id, tool_name } of results.flatMap((result) => objectsOf(result.permission_denials))) {
    const call = calls.findLast(({ callId }) => callId === tool_use_id);
    if (call) call.status = 'denied';
    else {
      conversation.warn(`a call of ${textOf(tool_name)} was denied, but the log does not hold the call`);
      conversation.totals.mayLackCalls = true;
    }
  }
  const last = results.at(-1);
  if (last) applyResult(conversation, last, results);
  if (last && !init.subtype && conversation.turns === 0)
    Object.assign(conversation.totals, { modelCalls: null, toolCalls: null });
  return conversation.finish();
}

/** Cost and `modelUsage` are cumulative over a session and cover subagents; `usage` and the duration are each result's own. */
function applyResult(conversation: Conversation, last: JsonObject, results: readonly JsonObject[]): void {
  const { totals } = conversation;
  totals.usage =
    sumUsage(Object.values(objectOf(last.modelUsage)).map(modelUsage)) ??
    sumUsage(results.map((result) => readAnthropicUsage(result.usage).usage)) ??
    undefined;
  totals.costUsd = countOf(last.total_cost_usd) ?? null;
  const durations = results.flatMap((result) => countOf(result.duration_ms) ?? []);
  if (durations.length === results.length) totals.durationMs = durations.reduce((sum, ms) => sum + ms);
  conversation.ending = endingOfResult(last, conversation.ending);
  if (conversation.ending.stop === 'success') conversation.answer = textOf(last.result) || conversation.answer;
}

function modelUsage(counts: unknown): Usage | null {
  const { inputTokens, outputTokens, cacheReadInputTokens, cacheCreationInputTokens } = objectOf(counts);
  return readAnthropicUsage({
    input_tokens: inputTokens ?? null,
    output_tokens: outputTokens ?? null,
    cache_read_input_tokens: cacheReadInputTokens ?? null,
    cache_creation_input_tokens: cacheCreationInputTokens ?? null,
  }).usage;
}

/** A failed request is reported as `success` with `is_error`. */
function endingOfResult(result: JsonObject, ofLastReply: Ending): Ending {
  const detail = listOf(result.errors).map(textOf).join('; ') || textOf(result.result) || undefined;
  if (textOf(result.terminal_reason).startsWith('aborted') || ofLastReply.stop === 'interrupted')
    return { stop: 'interrupted' };
  if (result.subtype !== 'success') {
    return { stop: oneOf(STOP_REASONS, result.subtype) ?? 'error_during_execution', detail };
  }
  if (result.stop_reason === 'refusal') return { stop: 'refusal', detail };
  if (result.stop_reason === 'max_tokens') return { stop: 'error_truncated' };
  if (!result.is_error) return { stop: 'success' };
  return ofLastReply.stop === 'error_context_overflow' ? ofLastReply : { stop: 'error_during_execution', detail };
}
