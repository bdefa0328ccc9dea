import * as z from 'zod';
import { type ModelSpec, modelSchema } from '../../core/spec/model.ts';
import { onceValid } from '../../core/spec/parts.ts';
import { GRADERS, type GraderName } from '../families.ts';
import { type GraderSpec, graderSchema } from '../schema.ts';

const fraction = z.number().min(0).max(1);

const criterionSchema = z.strictObject({
  description: z.string().optional(),
  grader: z
    .union([graderSchema, z.array(graderSchema).min(1)])
    .optional()
    .describe('One grader, or several in order: the first that does not pass decides, or else the last.'),
  weight: z.number().min(0).optional().describe('Its share of the score. Default 1.'),
  floor: z
    .union([z.boolean(), fraction])
    .optional()
    .describe('The trial fails if this criterion scores less, or with `true`, if it fails.'),
  when: z
    .enum(['always', 'tool_ran', 'call_denied', 'stop_known'])
    .optional()
    .describe('The criterion is left out of trials in which this did not happen.'),
  from_expect: z
    .array(z.enum(Object.keys(GRADERS) as GraderName[]))
    .optional()
    .describe("Where the task's `expect` has graders of these kinds, they decide in place of `grader`."),
});

export const rubricSchema = z
  .strictObject({
    name: z.string().optional(),
    description: z.string().optional(),
    extends: z.string().min(1).optional().describe('`agent`, or a rubric file, to take criteria from.'),
    judge: modelSchema.optional().describe('The judge, where the suite names none.'),
    pass_score: fraction.optional().describe('The score that passes. Without it, every criterion must pass.'),
    criteria: z
      .record(z.string().min(1), z.union([z.literal(false), criterionSchema]))
      .optional()
      .describe('By name. With `extends`, keys given here win, and `false` drops a criterion.'),
  })
  .refine((rubric) => rubric.criteria ?? rubric.extends, onceValid('a rubric needs `criteria`'));
export type WrittenRubric = z.infer<typeof rubricSchema>;

export const rubricChoiceSchema = z
  .union([z.string().min(1), rubricSchema])
  .describe('`agent` for the built-in rubric, a rubric file, or a rubric written here.');

export type Criterion = Omit<z.infer<typeof criterionSchema>, 'grader'> & { grader: GraderSpec[] };

export interface Rubric {
  judge?: ModelSpec | undefined;
  pass_score?: number | undefined;
  criteria: Record<string, Criterion>;
}
