import * as z from 'zod';
import { ConfigError, type Problem } from '../base/error.ts';
import { formatPath } from '../base/json/json.ts';
import { HARNESS_PARTS, STOP_REASONS, type TrialEvent } from '../core/event.ts';
import { forkOriginSchema } from '../core/fork.ts';
import { LABEL_VERDICTS } from '../core/label.ts';
import { FINISHES } from '../core/model/finish.ts';
import { manifestSchema, type RunManifest } from '../core/run.ts';
import { storedFilesSchema as files, storedMediaSchema as media, storedReplySchema } from '../core/stored-parts.ts';
import { CALL_STATUSES } from '../core/tool.ts';
import { TRIAL_STATUSES, type TrialRow, VERDICTS } from '../core/trial.ts';

const text = z.string();
const amount = z.number().min(0);
const stop = z.enum(STOP_REASONS).nullable();
const callStatus = z.enum(CALL_STATUSES);
const usage = z.object({ input: amount, output: amount, cache_read: amount, cache_write: amount }).nullable();

const asked = z.object({
  of: z.enum(['judge', 'human']),
  question: text,
  detail: text.optional(),
  judges: z.array(text).optional(),
});
const grade = z.object({
  grader: text,
  verdict: z.enum(VERDICTS),
  reason: text,
  criterion: text.optional(),
  score: z.number().optional(),
  weight: amount.optional(),
  asked: asked.optional(),
  labels: z.array(z.object({ by: text, verdict: z.enum(LABEL_VERDICTS), note: text.optional() })).optional(),
});
const spend = z.object({ model_calls: amount, usage, cost_usd: z.number().nullable() });

const rowSchema = z.object({
  suite: text,
  task: text,
  variant: text,
  trial: z.int().min(1),
  status: z.enum(TRIAL_STATUSES),
  extra: z.literal(true).optional(),
  stop,
  answer: text.nullable(),
  model_calls: amount.nullable(),
  tool_calls: z.array(z.object({ name: text, status: callStatus })).nullable(),
  usage,
  cost_usd: z.number().nullable(),
  grades: z.array(grade),
  score: z.number().nullish(),
  apart: z.record(text, spend.optional()).optional(),
  model: text.nullable(),
  duration_ms: z.number().nullable(),
  source: z.enum(['stub', 'live', 'replay', 'import']),
  other_models: z.array(text).optional(),
  recording: text.optional(),
  judge_recording: text.optional(),
  task_hash: text.optional(),
  grader_hash: text.optional(),
  transcript_hash: text.optional(),
  replayed_usd: z.number().optional(),
  judge_paid_usd: z.number().nullable().optional(),
  fork: forkOriginSchema.extend({ paid_usd: z.number().nullable() }).optional(),
  stop_detail: text.optional(),
  warnings: z.array(text).optional(),
  error: z
    .object({
      kind: z.enum(['provider', 'drift', 'grader', 'harness', 'interrupted', 'budget']),
      message: text,
      turn: amount.optional(),
      diff: text.optional(),
      cassette: text.optional(),
    })
    .optional(),
});

const event = <Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) =>
  z.object({ type: z.literal(type), atMs: z.number(), agent: text.optional(), ...shape });
const inTurn = { turn: amount, durationMs: z.number() };

const eventSchema = z.discriminatedUnion('type', [
  event('agent_start', {
    name: text,
    model: text.nullable(),
    system: text.optional(),
    tools: z.array(z.object({ name: text })).readonly(),
  }),
  event('user_message', { text, media }),
  event('model_call', {
    ...inTurn,
    message: storedReplySchema,
    finish: z.enum(FINISHES),
    usage,
    costUsd: z.number().nullable(),
  }),
  event('model_failure', { ...inTurn, failure: z.object({ kind: text, message: text }) }),
  event('tool_call', {
    ...inTurn,
    callId: text,
    name: text,
    status: callStatus,
    output: text,
    media,
    files,
    gate: z
      .object({
        decision: z.enum(['allow', 'ask', 'deny']),
        rule: text,
        approver: text.optional(),
        approval: z.object({ approved: z.boolean(), by: text }).optional(),
      })
      .optional(),
  }),
  event('compact_boundary', { strategy: z.enum(['summary', 'reset']), summary: text.nullable() }),
  event('harness', { part: z.enum(HARNESS_PARTS), action: text, message: text }),
  event('warning', { message: text }),
  event('agent_stop', {
    stop,
    detail: text.optional(),
    answer: text.nullable(),
    totals: z
      .object({
        modelCalls: amount.nullish(),
        usage: usage.optional(),
        costUsd: amount.nullish(),
        durationMs: amount.nullish(),
      })
      .optional(),
  }),
  event('outcome', { outcome: z.object({ state: z.unknown().optional(), files }) }),
]);
const transcriptSchema = z.object({ events: z.array(eventSchema) });

/** A compile-time check that `Schema` accepts every value of the type `Stored`. */
type Admitted<Schema extends z.ZodType, Stored extends z.output<Schema>> = Stored;
type Place = Omit<Problem, 'message'>;

/** Gives back the value itself, so that fields added within a format version survive, in their order. */
function checker<Stored>(what: string, schema: z.ZodType): (value: unknown, place: Place) => Stored {
  return (value, place) => {
    const issue = schema.safeParse(value).error?.issues[0];
    if (!issue) return value as Stored;
    const field = issue.path.length > 0 ? `\`${formatPath(issue.path)}\`: ` : '';
    throw new ConfigError([{ ...place, message: `damaged ${what}: ${field}${issue.message}` }]);
  };
}

export const checkManifest = checker<RunManifest>('manifest', manifestSchema);
export const checkRow = checker<Admitted<typeof rowSchema, TrialRow>>('row', rowSchema);
export const checkTranscript = checker<Admitted<typeof transcriptSchema, { events: TrialEvent[] }>>(
  'transcript',
  transcriptSchema,
);
