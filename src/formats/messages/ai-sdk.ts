import type { Json, JsonObject } from '../../base/json/json.ts';
import { joinParts, listOf, objectOf, objectsOf, textOf } from '../../providers/fields.ts';
import { readCalls } from '../../providers/replies.ts';
import { contentText } from '../content.ts';
import type { Conversation, Result } from '../conversation.ts';
import { unreadCalls, unreadParts } from '../unread.ts';

// The Vercel AI SDK's messages. Those for a model hold `tool-call` and `tool-result` parts in `content`. Those for a
// user interface hold a whole turn in `parts`, with each call and its result in one part.

export function isAiSdkMessage({ role, content, parts, toolInvocations }: JsonObject): boolean {
  if (role !== 'assistant' && role !== 'tool') return false;
  if (role === 'assistant' && (Array.isArray(parts) || Array.isArray(toolInvocations))) return true;
  return objectsOf(content).some(
    ({ type, text }) => textOf(type).startsWith('tool-') || (type === 'reasoning' && text),
  );
}

export function addAiSdkMessage(conversation: Conversation, message: JsonObject): void {
  const parts = partsOf(message);
  if (message.role === 'assistant') {
    for (const step of stepsOf(parts)) addStep(conversation, step);
    for (const what of unreadCalls(message, ['toolInvocations'])) conversation.gap(what);
  } else addResults(conversation, parts);
}

/** A message in the SDK's `ModelMessage` form. */
function partsOf({ content, parts, toolInvocations }: JsonObject): Json[] {
  const given = parts ?? (typeof content === 'string' ? [{ type: 'text', text: content }] : content);
  const hasInvocations = objectsOf(given).some(({ type }) => type === 'tool-invocation');
  const invocations = hasInvocations ? [] : objectsOf(toolInvocations);
  return [
    ...invocations.map((toolInvocation) => ({ type: 'tool-invocation', toolInvocation })),
    ...listOf(given),
  ].flatMap(splitToolPart);
}

function splitToolPart(given: Json): Json[] {
  const outer = objectOf(given);
  const part = outer.type === 'tool-invocation' ? objectOf(outer.toolInvocation) : outer;
  const type = textOf(outer.type);
  if (!/^(tool-|dynamic-tool$)/.test(type) || !part.state) return [given];
  const { toolCallId = null, toolName = type.slice('tool-'.length), state } = part;
  const call = { type: 'tool-call', toolCallId, toolName, input: part.input ?? part.args ?? part.rawInput ?? null };
  const result = { type: 'tool-result', toolCallId };
  if (state === 'output-error') return [call, { ...result, result: part.errorText ?? '', isError: true }];
  if (state === 'output-denied') return [call, { ...result, output: { type: 'execution-denied' } }];
  const isDone = state === 'output-available' || state === 'result';
  return isDone ? [call, { ...result, result: part.output ?? part.result ?? '' }] : [call];
}

/** One model call each. Words that follow a result were written by a later call. */
function stepsOf(parts: readonly Json[]): Json[][] {
  const steps: Json[][] = [[]];
  let hasResult = false;
  for (const part of parts) {
    const { type, text } = objectOf(part);
    if (type === 'step-start' || (hasResult && text)) {
      steps.push([]);
      hasResult = false;
    }
    hasResult ||= type === 'tool-result';
    if (type !== 'step-start') steps.at(-1)?.push(part);
  }
  return steps.filter((step) => step.length > 0);
}

const isOutcome = (part: Json) => /^tool-(result|error)$/.test(textOf(objectOf(part).type));
const isCall = (part: Json) => objectOf(part).type === 'tool-call';

function addStep(conversation: Conversation, step: Json[]): void {
  const parts = objectsOf(step);
  const asked = parts
    .filter(isCall)
    .map((part) => ({ id: part.toolCallId, name: part.toolName, args: part.input ?? part.args }));
  const thoughts = parts.flatMap((part) => (part.type === 'reasoning' && textOf(part.text ?? part.reasoning)) || []);
  conversation.reply({
    message: {
      role: 'assistant',
      text: joinParts(parts, 'text', 'text'),
      reasoning: thoughts.join('\n\n') || undefined,
      calls: readCalls(asked, conversation.turns + 1),
    },
    unread: unreadParts(step.filter((part) => !isCall(part) && !isOutcome(part))),
  });
  addResults(conversation, parts.filter(isOutcome));
}

function addResults(conversation: Conversation, parts: Json[]): void {
  const others = parts.filter((part) => !isOutcome(part) && objectOf(part).type !== 'tool-approval-response');
  for (const what of unreadParts(others)) conversation.gap(what);
  for (const part of objectsOf(parts).filter(isOutcome)) conversation.result(textOf(part.toolCallId), resultOf(part));
}

function resultOf({ type, output, result, error, isError }: JsonObject): Result {
  const { type: kind, value, reason } = objectOf(output);
  if (kind === 'execution-denied') return { status: 'denied', output: textOf(reason) };
  const isWrapped = /^((error-)?(text|json)|content)$/.test(textOf(kind)) && value !== undefined;
  const hasFailed = isError || type === 'tool-error' || (isWrapped && textOf(kind).startsWith('error-'));
  return { status: hasFailed ? 'failed' : 'ok', output: contentText(isWrapped ? value : (output ?? result ?? error)) };
}
