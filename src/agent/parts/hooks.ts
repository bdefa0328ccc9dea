import * as z from 'zod';
import { HarnessError } from '../../base/error.ts';
import { type JsonObject, stringifyJson } from '../../base/json/json.ts';
import { clip } from '../../base/text.ts';
import type { AssistantMessage, Message } from '../../core/model/message.ts';
import { jsonObjectSchema } from '../../core/spec/parts.ts';
import type { StepContext } from '../../core/step-context.ts';
import type { Ending } from '../budget.ts';
import { requireRealArgs } from '../policy/hidden-args.ts';
import { note, type Scope } from '../scope.ts';

interface Rewrites {
  before_model: string[];
  after_model: string;
  before_tool: JsonObject;
  after_tool: string;
}
type Point = keyof Rewrites;

const REWRITES: { [P in Point]: [schema: z.ZodType<Rewrites[P]>, inWords: string] } = {
  before_model: [z.array(z.string()), 'a text for each message'],
  after_model: [z.string(), 'text'],
  before_tool: [jsonObjectSchema, 'arguments'],
  after_tool: [z.string(), 'text'],
};

export interface HookAnswer<P extends Point> {
  reject?: string;
  rewrite?: Rewrites[P];
}

/** A hook that throws, hangs or answers unreadably might have meant to reject, so it is a `HarnessError`. */
export async function runHook<P extends Point>(
  scope: Scope,
  point: P,
  details: JsonObject,
  callId?: string,
): Promise<HookAnswer<P>> {
  const module = scope.parts.hooks?.[point];
  if (!module) return {};
  const event = { agent: scope.id ?? null, turn: scope.turn, ...details };
  const live = async (step: StepContext) => {
    if (point === 'before_tool') requireRealArgs(scope.journal, String(details.name), details.args);
    return { answer: await scope.world.callModule(module, event, step) };
  };
  const seconds = scope.limits.tool_timeout_seconds;
  const result = await scope.journal.step('hook', { name: point, event }, live, seconds * 1000);
  if (result.ended === 'timeout') throw new HarnessError(`the ${point} hook did not answer within ${seconds} s`);
  if (result.ended !== 'done') return { reject: 'the run was interrupted' };

  const { answer } = result.value;
  const [rewrite, inWords] = REWRITES[point];
  const read = z
    .union([z.null(), z.strictObject({ reject: z.string().min(1) }), z.strictObject({ rewrite })])
    .safeParse(answer);
  if (!read.success) {
    const seen = clip(stringifyJson(answer), 200);
    throw new HarnessError(
      `a ${point} hook returns nothing, { reject: reason } or { rewrite: ${inWords} }, not ${seen}`,
    );
  }
  const outcome = (read.data ?? {}) as HookAnswer<P>;
  const [action = 'observe', said] = Object.entries(outcome)[0] ?? [];
  const message = said === undefined ? point : `${point}: ${typeof said === 'string' ? said : stringifyJson(said)}`;
  note(scope, 'hook', action, message, { callId, data: { hook: point } });
  return outcome;
}

export function screenReply(scope: Scope, { text, calls }: AssistantMessage): Promise<HookAnswer<'after_model'>> {
  return runHook(scope, 'after_model', { text, calls: calls.map(({ name, args }) => ({ name, args })) });
}

/** The texts that may go to a model, or the ending for a request that the `before_model` hook rejects. */
export async function screenMessages(
  scope: Scope,
  turn: number,
  unsent: readonly Message[],
): Promise<string[] | Ending> {
  const messages = unsent.map(({ role, text }) => ({ role, text }));
  const { reject, rewrite } = await runHook(scope, 'before_model', { turn, messages });
  if (reject) return scope.budget.halted ?? { stop: 'refusal', detail: `a hook rejected the request: ${reject}` };
  if (rewrite && rewrite.length !== messages.length) {
    throw new HarnessError(`the before_model hook rewrote ${messages.length} messages as ${rewrite.length}`);
  }
  return rewrite ?? messages.map(({ text }) => text);
}
