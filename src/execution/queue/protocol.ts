import * as z from 'zod';
import { parseJson } from '../../base/json/json.ts';
import { entrySchema, savedReplySchema } from '../../store/spend-log.ts';

/** How often each side shows that it is alive, and repeats what has not been answered. */
export const BEAT_MS = 500;
/** So many beats of silence, while Redis answers, mean that the other side is dead. */
export const SILENT_BEATS = 20;

export const PREFIX = 'retake';
export const KEYS = {
  /** A hash of offers by session, a session being one process's sitting of a run. */
  offers: `${PREFIX}:offers`,
  /** A list of messages for a session, or of answers for one of its workers. */
  inbox: (owner: string) => `${PREFIX}:inbox:${owner}`,
};

/**
 * The part of an offer that no release may change, nor the `refuse` request. With them any two releases can tell that
 * they differ, so no other message needs a version.
 */
export const anyOfferSchema = z.looseObject({
  retake: z.string(),
  /** Grows for as long as the run's process lives. */
  beat: z.number(),
});
export type AnyOffer = z.infer<typeof anyOfferSchema>;

/** What a worker needs in order to plan the same run from its own files. */
export const offerSchema = z.object({
  ...anyOfferSchema.shape,
  selection: z.array(z.string()),
  mode: z.enum(['replay', 'record', 'record-all', 'live', 'verify']),
  inputs: z.record(z.string(), z.string()),
  isCapped: z.boolean(),
});
export type Offer = z.infer<typeof offerSchema>;

const trialIdSchema = z.object({ suite: z.string(), task: z.string(), variant: z.string(), trial: z.int() });
const recordings = z.record(z.string(), z.string());

/** The answer to `begin`, unless another worker has the trial. */
export const briefSchema = z.object({
  id: trialIdSchema,
  saved: z.array(savedReplySchema),
  /** The trial's recordings, by file name. */
  recordings,
  rivals: z.record(z.string(), z.object({ events: z.unknown(), error: z.string().optional() })),
});
export type Brief = z.infer<typeof briefSchema>;

/** The answer to `reserve`, unless the budget is spent. */
export const grantSchema = z.object({ lease: z.int(), limitUsd: z.number().optional() });

const request = <Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) =>
  z.object({ type: z.literal(type), ...shape });

const requestSchema = z.discriminatedUnion('type', [
  request('beat', {}),
  request('refuse', { reason: z.string() }),
  request('begin', { order: z.int() }),
  request('note', { entry: entrySchema }),
  request('reserve', { estimate: z.object({ kind: z.string(), inputUsd: z.number(), ceilingUsd: z.number() }) }),
  request('commit', { lease: z.int(), costUsd: z.number().nullable().optional(), wasCutShort: z.boolean().optional() }),
  request('enter', { provider: z.string() }),
  request('leave', {
    lease: z.int(),
    outcome: z.union([z.literal('answered'), z.object({ retryAfterMs: z.number() })]).optional(),
  }),
  request('finish', { order: z.int(), row: z.unknown(), events: z.unknown(), startedAt: z.number(), recordings }),
  request('crash', { message: z.string() }),
]);
export type Request = z.infer<typeof requestSchema>;

/** `number` counts a worker's requests, so that one which is sent again is done only once. */
export const messageSchema = z.object({ worker: z.string(), number: z.int(), request: requestSchema });
export const answerSchema = z.object({ number: z.int(), value: z.unknown().optional() });

export function parseMessage<T>(schema: z.ZodType<T>, text: string): T | undefined {
  try {
    return schema.parse(parseJson(text));
  } catch {
    return undefined;
  }
}
