import type { Steps } from '../core/journal.ts';
import type { ModelResult } from '../core/model/model.ts';
import { HiddenText, holdsMark } from '../core/secrets/hidden.ts';
import type { Redactor } from '../core/secrets/redact.ts';
import type { ToolResult } from '../core/tool.ts';
import type { StepRequest } from './journal.ts';

/**
 * Scrubs the part of a live answer that a model will read. All else stays real for the gate, the tools and the graders,
 * and is scrubbed when it is stored.
 */
export function scrubAnswer<T>({ kind, input }: Pick<StepRequest, 'kind' | 'input'>, answer: T, redactor: Redactor): T {
  switch (kind) {
    case 'tool':
      return { ...answer, output: redactor.forModel((answer as ToolResult).output) };
    case 'hook':
      return ['before_tool', 'after_model'].includes((input as Steps['hook']['input']).name)
        ? answer
        : redactor.forModel(answer);
    case 'command':
    case 'file':
    case 'tool_list':
      return redactor.forModel(answer);
    default:
      return answer;
  }
}

/** Notes that a reply's `[redacted]` is the model's own word, which no reader of the stored reply could tell. */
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
