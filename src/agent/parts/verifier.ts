import * as z from 'zod';
import { cutToHeadAndTail, plural } from '../../base/text.ts';
import type { Agent } from '../agent.ts';
import { askQuestion } from '../model-call.ts';
import { note, stepTimeoutMs } from '../scope.ts';
import { tell } from './compaction.ts';
import type { Part } from './schema.ts';

const INSTRUCTIONS =
  'An agent says that it has done what the user asked. Check that against its tool calls and their results: its own word is no evidence.';
const fields = {
  findings: { type: 'string', description: 'What is wrong or missing.' },
  done: { type: 'boolean', description: 'Whether the work is really done.' },
};
const schema = z.object({ findings: z.string().default(''), done: z.boolean() });
type Verification = z.infer<typeof schema>;

/**
 * Checks a claim to be done. `sent back`: its findings are now in the conversation. `ended`: the budget has the ending.
 */
export function createVerifier(
  agent: Agent,
  config: Part<'verifier'>,
): () => Promise<'accepted' | 'sent back' | 'ended'> {
  const { max_retries = 2 } = config;
  let retries = 0;
  return async () => {
    const check = await (config.command ? runCommand(agent, config.command) : askModel(agent, config));
    if (!check) return 'ended';
    note(agent, 'verifier', check.done ? 'accept' : 'reject', check.findings, { data: { attempt: retries + 1 } });
    if (check.done) {
      retries = 0;
      return 'accepted';
    }
    if (retries++ >= max_retries) {
      agent.budget.halt({
        stop: 'error_repeated_failures',
        detail: `the verifier rejected the work ${plural(retries, 'time')}`,
      });
      return 'ended';
    }
    tell(
      agent,
      `A check found that the work is not done. Put it right, and then answer again.\n\n${check.findings}`,
      'verifier',
    );
    return 'sent back';
  };
}

async function runCommand(agent: Agent, command: string): Promise<Verification | undefined> {
  const { journal, world, budget, limits } = agent;
  const timeoutMs = stepTimeoutMs(agent);
  const result = await journal.step('command', { command }, (step) => world.runCommand(command, step), timeoutMs);
  if (result.ended === 'done') {
    const output = cutToHeadAndTail(result.value.output, limits.max_tool_output_chars);
    return {
      done: result.value.exitCode === 0,
      findings: `$ ${command}\n${output.trimEnd()}\n[exit code ${result.value.exitCode}]`,
    };
  }
  if (result.ended === 'interrupted' || budget.remainingMs <= 0) return void budget.halt(budget.timedOut());
  return { done: false, findings: `$ ${command}\nIt timed out after ${timeoutMs / 1000} s.` };
}

async function askModel(agent: Agent, { model, instructions }: Part<'verifier'>): Promise<Verification | undefined> {
  const reply = await askQuestion(agent, 'verifier', model ? agent.world.model(model) : agent.model, {
    instructions: [INSTRUCTIONS, instructions].filter(Boolean).join('\n\n'),
    subject: { conversation: agent.conversation },
    fields,
    schema,
  });
  if (!reply || 'answer' in reply) return reply?.answer;
  return void agent.budget.halt({ stop: 'error_during_execution', detail: reply.unreadable });
}
