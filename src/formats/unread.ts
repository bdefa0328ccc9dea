import { isRecord, type Json, type JsonObject } from '../base/json/json.ts';
import { clip } from '../base/text.ts';
import type { TrialEvent } from '../core/event.ts';
import type { AssistantMessage } from '../core/model/message.ts';
import { serverCallsOf } from '../core/model/server-calls.ts';
import { readTranscript } from '../core/transcript.ts';
import { textOf } from '../providers/fields.ts';

const WORDS = /^((output_)?text|refusal)$/;
/** Parts that hold neither a call nor words of the agent's. */
const INERT =
  /^((redacted[_-])?(thinking|reasoning)(_text)?|summary_text|(output_)?(image|audio|video|file)(_url)?|document|blob|uri|source(-url|-document)?|citations?|compaction|step-start|tool-approval-request|container_upload|data-.+|\w+_tool_result)$/;
const CALLS_FIELD = /^(tool.?(calls?|uses?|invocations?)|function.?calls?|invalid_tool_calls|actions?)$/i;

const isEmpty = (value: Json | undefined) => !value || (typeof value === 'object' && Object.keys(value).length === 0);

export function ofType(what: string, type: unknown): string {
  return textOf(type) ? `${what} of the unknown type "${clip(textOf(type), 60)}"` : `${what} of no known shape`;
}

/** The parts of a reply's content that are not text, not a call of the `message` that was read from it, and not known to be harmless. */
export function unreadParts(content: Json | undefined, message?: AssistantMessage): string[] {
  if (typeof content === 'string' || isEmpty(content)) return [];
  if (!Array.isArray(content)) return [ofType('content', undefined)];
  const calls = message ? [...serverCallsOf(message), ...message.calls] : [];
  return content.flatMap((part) => {
    if (!isRecord(part)) return ofType('a part', undefined);
    const type = textOf(part.type);
    const isCall =
      /tool[_-](use|call)$/.test(type) && calls.some(({ id, name }) => id === part.id || name === part.name);
    const isWords = WORDS.test(type) && typeof (part.text ?? part.refusal) === 'string';
    return isCall || isWords || INERT.test(type) ? [] : ofType('a part', type);
  });
}

/** Fields of a message that look as if they held calls, other than the lists of objects that were `read`. */
export function unreadCalls(message: JsonObject, read: readonly string[]): string[] {
  return Object.entries(message).flatMap(([key, value]) => {
    if (!CALLS_FIELD.test(key) || isEmpty(value)) return [];
    return read.includes(key) && Array.isArray(value) && value.every(isRecord) ? [] : `\`${key}\` of no known shape`;
  });
}

/** Whether an export has to say that its transcript is not whole. */
export function isIncomplete(events: readonly TrialEvent[]): boolean {
  const { stated, calls } = readTranscript(events);
  const { mayLackCalls, mayLackBlockedCalls, mayLackReplies } = stated ?? {};
  return Boolean(mayLackCalls || mayLackBlockedCalls || mayLackReplies) || calls.some((call) => call.mayHaveRun);
}
