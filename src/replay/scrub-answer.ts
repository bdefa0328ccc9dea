import type { StepKind, Steps } from '../core/journal.ts';
import type { ModelResult } from '../core/model/model.ts';
import { HiddenText, holdsMark } from '../core/secrets/hidden.ts';
import type { Redactor } from '../core/secrets/redact.ts';
import type { StepRequest } from './journal.ts';
import { inputOf, STEP_KINDS } from './step-kinds.ts';

/**
 * Scrubs the part of a live answer that a model will read. All else stays real for the gate, the tools and the graders,
 * and is scrubbed when it is stored.
 */
export function scrubAnswer<K extends StepKind>(
  request: StepRequest<K>,
  answer: Steps[K]['output'],
  redactor: Redactor,
): Steps[K]['output'] {
  return STEP_KINDS[request.kind].scrub(answer, redactor, inputOf(request));
}

/** Flags a reply in which the model itself wrote `[redacted]`. Once stored, it would look like a scrubbed secret. */
export function markLiteral<T>({ kind, input }: Pick<StepRequest, 'kind' | 'input'>, answer: T, redactor: Redactor): T {
  const reply = answer as ModelResult;
  if (kind !== 'model' || 'failure' in reply) return answer;
  const said = [reply.message.text, reply.message.commentary, reply.message.calls];
  if (!holdsMark(said) || redactor.value(said) !== said) return answer;
  const { messages } = input as Steps['model']['input'];
  const hidden = new HiddenText();
  for (const message of messages) if (message.role === 'assistant') hidden.noteReply(message);
  if (messages.some((message) => message.role !== 'user' && hidden.isIn(message.text))) return answer;
  return { ...answer, message: { ...reply.message, literal: true } };
}
