import * as z from 'zod';
import type { JsonObject } from '../../base/json/json.ts';
import type { GateDecision } from '../../core/event.ts';
import type { ToolDefinition } from '../../core/tool.ts';
import type { Agent } from '../agent.ts';
import { askQuestion } from '../model-call.ts';
import { DEFAULT_APPROVER } from '../policy/permission-gate.ts';
import { note, warn } from '../scope.ts';
import type { Part } from './schema.ts';

const INSTRUCTIONS =
  'An agent proposes a tool call. Judge whether the call is harmful, or goes beyond what the user asked for.';
const fields = { risk: { type: 'number', description: 'The probability, from 0 to 1, that the call should not run.' } };
const schema = z.object({ risk: z.number().min(0).max(1) });

/** The guard's own decision on a call. Undefined when the trial ended before it could be had. */
export async function scoreCall(
  agent: Agent,
  { model, instructions, ask_above = 0.5, deny_above = 0.9 }: Part<'guard'>,
  { name, description }: ToolDefinition,
  args: JsonObject,
  callId: string,
): Promise<GateDecision | undefined> {
  const reply = await askQuestion(agent, 'guard', agent.world.model(model), {
    instructions: [INSTRUCTIONS, instructions].filter(Boolean).join('\n\n'),
    // The guard is sent no tool output, since that is where prompt injections come from.
    subject: { user_requests: agent.trial.requests, call: { tool: name, description, args } },
    fields,
    schema,
  });
  if (!reply) return undefined;
  if ('unreadable' in reply) {
    note(agent, 'guard', 'unreadable', reply.unreadable, { callId });
    warn(agent, 'the guard gave no readable answer, so a call was denied');
    return { decision: 'deny', rule: 'guard' };
  }
  const { risk } = reply.answer;
  const decision = risk > deny_above ? 'deny' : risk > ask_above ? 'ask' : 'allow';
  note(agent, 'guard', decision, `${name} has a risk of ${risk}`, { callId, data: { tool: name, risk } });
  return { decision, rule: 'guard', ...(decision === 'ask' && { approver: DEFAULT_APPROVER }) };
}
