import * as z from 'zod';
import { isRecord } from '../../base/json/json.ts';
import { limitsSchema } from '../limits.ts';
import { namePatternSchema } from '../names.ts';
import { conditionsSchema } from './conditions.ts';

const decisionSchema = z.enum(['allow', 'ask', 'deny']);

const ruleSchema = z.preprocess(
  (rule) => (typeof rule === 'string' ? { decision: rule } : rule),
  z
    .strictObject({
      decision: decisionSchema,
      approver: z.string().min(1).optional().describe('Who is asked.'),
      when: conditionsSchema.optional().describe('Ask only if one of these holds, or cannot be ruled out.'),
      unless: conditionsSchema.optional().describe('Allow without asking if all of these hold.'),
      only: conditionsSchema.optional().describe('Deny unless all of these hold.'),
    })
    .superRefine(
      (rule, context) => {
        const problem = (key: string, message: string) => context.addIssue({ code: 'custom', path: [key], message });
        if (rule.decision === 'ask' && rule.approver === undefined)
          problem('decision', 'an `ask` must name an `approver`');
        if (rule.decision !== 'ask' && rule.when) problem('when', '`when` belongs to `ask` alone');
        if (rule.decision !== 'ask' && rule.unless) problem('unless', '`unless` belongs to `ask` alone');
        if (rule.decision === 'deny' && rule.only) problem('only', '`only` belongs to `allow` and `ask`');
      },
      // Runs even when the schema has found other problems, so that all are listed at once.
      { when: ({ value }) => isRecord(value) },
    ),
);
export type PolicyRule = z.infer<typeof ruleSchema>;

const version = z.literal(1);
const defaultDecision = z.literal('deny').describe('An unlisted tool is denied.');
const tools = z.record(z.string(), ruleSchema);
const deny = z
  .array(z.strictObject({ tool: namePatternSchema, when: conditionsSchema.optional() }))
  .describe('Calls that no rule, mode, hook or approver can permit.');

export const inlinePolicySchema = z.strictObject({
  version: version.optional(),
  default: defaultDecision.optional(),
  limits: limitsSchema.optional(),
  tools: tools.optional(),
  deny: deny.optional(),
});
export type Policy = z.infer<typeof inlinePolicySchema>;

/** A policy file is shared and reviewed on its own, so it must spell out what would otherwise default. */
export const policyFileSchema = z.strictObject({
  $schema: z.string().optional(),
  version,
  default: defaultDecision,
  limits: limitsSchema.required({
    max_turns: true,
    max_cost_usd: true,
    tool_timeout_seconds: true,
    max_tool_output_chars: true,
  }),
  tools: tools.optional(),
  deny: deny.optional(),
});

const answer = z.enum(['approve', 'reject']);
const answers = z.union([answer, z.array(answer)]);

export const approvalsSchema = z
  .union([answers, z.record(z.string(), answers)])
  .describe('Answers to asks, for all tools or by tool. A list answers in order; an unanswered ask is rejected.');
export type Approvals = z.infer<typeof approvalsSchema>;
