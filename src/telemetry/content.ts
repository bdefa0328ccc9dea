import type { JsonObject } from '../base/json/json.ts';
import type { ModelCallEvent, ToolCallEvent } from '../core/event.ts';
import type { ToolDefinition } from '../core/tool.ts';

// Message content in the shapes of the GenAI conventions.

export function textPart(content: string): JsonObject {
  return { type: 'text', content };
}

export function textMessage(role: 'user' | 'assistant', text: string): JsonObject {
  return { role, parts: [textPart(text)] };
}

export function toolMessage({ callId, output }: ToolCallEvent): JsonObject {
  return { role: 'tool', parts: [{ type: 'tool_call_response', id: callId, response: output }] };
}

/** The vendor's raw blocks stay out: they repeat the text, with signatures that only a cassette needs. */
export function replyMessage(event: ModelCallEvent): JsonObject {
  const { reasoning, commentary, text, calls } = event.message;
  const parts: JsonObject[] = [];
  if (reasoning) parts.push({ type: 'reasoning', content: reasoning });
  if (commentary) parts.push({ ...textPart(commentary), phase: 'commentary' });
  if (text) parts.push(textPart(text));
  for (const { id, name, args } of calls) parts.push({ type: 'tool_call', id, name, arguments: args });
  return { role: 'assistant', parts, finish_reason: finishReason(event) };
}

export function toolDefinition({ name, description, input }: ToolDefinition): JsonObject {
  return { type: 'function', name, description, parameters: input };
}

/** The GenAI conventions' finish reason where they have one, otherwise ours. */
export function finishReason({ finish, message }: ModelCallEvent): string {
  if (finish === 'done') return message.calls.length > 0 ? 'tool_call' : 'stop';
  if (finish === 'truncated') return 'length';
  return finish === 'refusal' ? 'content_filter' : finish;
}
