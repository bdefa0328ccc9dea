import * as z from 'zod';
import { jsonSchemaProblem } from '../../base/json/schema.ts';
import { delaySchema, jsonObjectSchema, jsonSchema, moduleRefSchema } from './parts.ts';

const reaction = {
  returns: jsonSchema.optional().describe('The result. Anything but text reaches the model as JSON.'),
  fail: z
    .union([z.string(), z.literal(true)])
    .optional()
    .describe('Fail, with this message.'),
  delay: delaySchema.optional().describe("How long the call takes on the trial's clock; no real time passes."),
};

const sequence = z
  .array(z.strictObject(reaction))
  .min(1)
  .optional()
  .describe('One reaction per call, in order. The last one repeats.');

export const toolSpecSchema = z
  .strictObject({
    description: z.string().optional(),
    input: jsonObjectSchema.optional().describe('A JSON Schema for the arguments. Without one, any object is taken.'),
    ...reaction,
    sequence,
    cases: z
      .array(z.strictObject({ args: jsonObjectSchema, ...reaction, sequence }))
      .min(1)
      .optional()
      .describe('Reactions chosen by arguments. The first case that matches answers; otherwise the tool itself does.'),
    module: moduleRefSchema.optional().describe('A TypeScript or JavaScript file that exports this tool.'),
  })
  .superRefine((spec, context) => {
    const problem = (key: string, message: string) => context.addIssue({ code: 'custom', path: [key], message });
    const schemaProblem = spec.input && jsonSchemaProblem(spec.input);
    if (schemaProblem) problem('input', schemaProblem);
    if (spec.returns !== undefined && spec.fail !== undefined) problem('fail', 'use `returns` or `fail`, not both');
    if (spec.sequence && (spec.returns !== undefined || spec.fail !== undefined)) {
      problem('sequence', '`sequence` replaces `returns` and `fail`');
    }
    for (const key of ['input', 'returns', 'fail', 'delay', 'sequence', 'cases'] as const) {
      if (spec.module && spec[key] !== undefined)
        problem(key, `\`${key}\` is for fakes; a \`module\` tool has its own`);
    }
  });
export type ToolSpec = z.infer<typeof toolSpecSchema>;

/** The names that every vendor accepts. */
export const toolNameSchema = z.string().regex(/^[\w-]{1,64}$/, 'a tool name is 1 to 64 letters, digits, _ or -');
