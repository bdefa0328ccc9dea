import { isRecord, type Json, type JsonObject } from '../base/json/json.ts';
import type { Finish } from '../core/model/finish.ts';
import { splitReasoning } from '../core/model/inline-reasoning.ts';
import type { AssistantMessage, ToolCall } from '../core/model/message.ts';
import type { ModelReply } from '../core/model/model.ts';
import type { Usage } from '../core/model/usage.ts';
import { countOf, jsonOrText, objectOf, textOf } from './fields.ts';

export type TokenCounts = Pick<ModelReply, 'usage' | 'reasoningTokens'>;
type VendorCall = Record<'id' | 'name' | 'args', Json | undefined>;

/** Gives a call whose id is missing or taken one that depends only on its place in the conversation. */
export function readCalls(calls: readonly VendorCall[], turn: number): ToolCall[] {
  const taken = new Set<string>();
  return calls.map((call, index) => {
    let id = textOf(call.id) || `call_${turn}_${index + 1}`;
    while (taken.has(id)) id += `_${index + 1}`;
    taken.add(id);
    return { id, name: textOf(call.name), args: readArguments(call.args) };
  });
}

function readArguments(args: Json | undefined): Json {
  if (typeof args !== 'string') return args ?? {};
  return args.trim() === '' ? {} : jsonOrText(args);
}

/** A stream's counts are running totals. Some servers write 0 or null for those that an event does not update. */
export function updateCounts(earlier: JsonObject, later: Json | undefined): JsonObject {
  const updated = Object.entries(objectOf(later)).flatMap(([key, count]): [string, Json][] => {
    if (isRecord(count)) return [[key, updateCounts(objectOf(earlier[key]), count)]];
    return count === null || (count === 0 && earlier[key]) ? [] : [[key, count]];
  });
  return { ...earlier, ...Object.fromEntries(updated) };
}

/** Both OpenAI protocols count alike, under different names. */
export function readOpenAiUsage(reported: Json | undefined, inputName: string, outputName: string): TokenCounts {
  const counts = objectOf(reported);
  const input = countOf(counts[inputName]);
  if (input === undefined) return { usage: null };
  const cache = objectOf(counts[`${inputName}_details`]);
  const cache_read = countOf(cache.cached_tokens) ?? countOf(counts.prompt_cache_hit_tokens) ?? 0;
  const cache_write = countOf(cache.cache_write_tokens) ?? 0;
  const usage: Usage = {
    input: Math.max(input, cache_read + cache_write),
    output: countOf(counts[outputName]) ?? 0,
    cache_read,
    cache_write,
  };
  // Gemini and xAI bill reasoning, but count it only in the total.
  const uncounted = Math.max(0, (countOf(counts.total_tokens) ?? 0) - usage.input - usage.output);
  usage.output += uncounted;
  const reasoningTokens =
    countOf(objectOf(counts[`${outputName}_details`]).reasoning_tokens) ?? (uncounted || undefined);
  return { usage, reasoningTokens };
}

interface ReplyParts extends TokenCounts, Omit<AssistantMessage, 'role'> {
  finish: Finish;
  vendorFinish: string;
}

/** Leaves out whatever is empty, so that recordings stay short. */
export function buildReply(body: JsonObject, parts: ReplyParts): ModelReply {
  const { commentary, calls, raw, finish, vendorFinish, refusal, usage, reasoningTokens } = parts;
  const { text, thinking } = splitReasoning(parts.text);
  const reasoning = parts.reasoning || thinking;
  const responseId = textOf(body.id);
  const responseModel = textOf(body.model);
  return {
    message: {
      role: 'assistant',
      text,
      ...(commentary && { commentary }),
      ...(reasoning && { reasoning }),
      ...(refusal && { refusal }),
      calls,
      raw,
    },
    finish: refusal ? 'refusal' : finish,
    ...(vendorFinish && { vendorFinish }),
    usage,
    ...(reasoningTokens !== undefined && { reasoningTokens }),
    listCostUsd: null,
    ...(responseId && { responseId }),
    ...(responseModel && { responseModel }),
  };
}
