import * as z from 'zod';

/** The trial and turn at which a fork starts. */
export const forkOriginSchema = z.object({
  /** The id of the parent's run. */
  run: z.string(),
  suite: z.string(),
  task: z.string(),
  variant: z.string(),
  trial: z.int().min(1),
  turn: z.int().min(1),
});
export type ForkOrigin = z.infer<typeof forkOriginSchema>;

/** How a fork differs from its parent. */
export const forkChangeSchema = z.object({
  model: z.string().optional(),
  system: z.string().optional(),
  prompt: z.string().optional(),
  tool_result: z.string().optional(),
  approval: z.enum(['approve', 'reject']).optional(),
  /** Which call of the turn `tool_result` and `approval` apply to, counted from 1. */
  call: z.int().min(1).optional(),
});
export type ForkChange = z.infer<typeof forkChangeSchema>;
