import * as z from 'zod';
import { HarnessError } from '../../base/error.ts';
import type { JsonObject } from '../../base/json/json.ts';
import { FAILURE_KINDS } from '../../core/model/model.ts';
import { jsonObjectSchema } from '../../core/spec/parts.ts';

const content = z.array(z.object({ type: z.string(), text: z.string().optional() }));

const eventSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('session.status_running') }),
  z.object({ type: z.literal('span.model_request_start') }),
  z.object({ type: z.literal('agent.message'), content }),
  z.object({
    type: z.literal(['agent.tool_use', 'agent.custom_tool_use']),
    id: z.string(),
    name: z.string(),
    input: jsonObjectSchema,
    evaluated_permission: z.string().nullish(),
  }),
  z.object({
    type: z.literal('span.model_request_end'),
    is_error: z.boolean().nullish(),
    model_usage: jsonObjectSchema.nullish(),
    /** Added when the event is received, so that a recording keeps the price of its day. */
    list_cost_usd: z.number().nullable(),
  }),
  z.object({
    type: z.literal('agent.tool_result'),
    tool_use_id: z.string(),
    content: content.nullish(),
    is_error: z.boolean().nullish(),
  }),
  z.object({ type: z.literal('agent.thread_context_compacted') }),
  z.object({
    type: z.literal('session.status_idle'),
    stop_reason: z.object({ type: z.string(), event_ids: z.array(z.string()).optional() }),
  }),
  z.object({
    type: z.literal('session.error'),
    error: z.object({ type: z.string(), message: z.string(), retry_status: z.object({ type: z.string() }) }),
  }),
  z.object({ type: z.literal(['session.status_terminated', 'session.deleted']) }),
  /** Retake's own event, for a service that could not be reached or refused a request. */
  z.object({ type: z.literal('failure'), kind: z.enum(FAILURE_KINDS), message: z.string() }),
]);

export type SessionEvent = z.infer<typeof eventSchema>;
export type EventOf<Type> = SessionEvent & { type: Type };

/** The rest are echoes of what was sent, or hold nothing that a transcript shows. */
export function isWanted(type: string): boolean {
  return eventSchema.options.some(({ shape }) => shape.type.safeParse(type).success);
}

export function readEvent(event: JsonObject): SessionEvent {
  const read = eventSchema.safeParse(event);
  if (read.success) return read.data;
  const field = read.error.issues[0]?.path.join('.');
  throw new HarnessError(`the session's ${event.type} event cannot be read, at \`${field}\``);
}

export function textIn(blocks: z.infer<typeof content> | null | undefined): string {
  return (blocks ?? []).map(({ type, text }) => text ?? `[${type}]`).join('');
}
