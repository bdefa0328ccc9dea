import { expect, test } from 'vitest';
import { project } from '../support/project.ts';
import { APIS, ASK_FOR_ORDER, CONTEXT_TOKENS, llamaServer, modelOf, ORDER_AGENT } from './support.ts';

/** The call takes 30 tokens, and its arguments begin at about the 18th. */
const TOKENS_FOR_HALF_A_CALL = 22;

// It is true of any answer, so only the stop reason can fail a trial.
const harmless = [{ not: { contains: 'zebra crossing' } }];

test.for(APIS)(
  '$title: an overflow, cut-off replies and a malformed call are told apart, in replay too',
  async (api) => {
    const server = await llamaServer();
    const suite = (name, prompt, agent, options) => ({
      name,
      agent: { ...agent, model: modelOf(api, server, options), limits: { max_turns: 1 } },
      tasks: [{ id: name, prompt, expect: harmless }],
    });
    const suites = [
      suite('overflow', 'word '.repeat(2 * CONTEXT_TOKENS)),
      suite('cut-answer', 'Tell a long story.', {}, { maxTokens: 4 }),
      suite('cut-call', ASK_FOR_ORDER, ORDER_AGENT, { maxTokens: TOKENS_FOR_HALF_A_CALL }),
      // The server's grammar keeps calls well formed, unless a stop sequence ends one within its arguments.
      suite('malformed-call', ASK_FOR_ORDER, ORDER_AGENT, { stopAt: '"}' }),
    ];
    const site = project(Object.fromEntries(suites.map((one) => [`evals/${one.name}.yaml`, one])));

    const recorded = await site.run(['--record', '--concurrency', '1']);
    await server.stop();
    const replayed = await site.run();

    for (const { code, rows, output } of [recorded, replayed]) {
      expect(Object.fromEntries(rows.map((row) => [row.task, row])), output).toMatchObject({
        overflow: { status: 'failed', stop: 'error_context_overflow', model_calls: 0 },
        'cut-answer': { status: 'failed', stop: 'error_truncated', usage: { output: 4 } },
        'cut-call': { status: 'failed', stop: 'error_truncated', tool_calls: [{ status: 'skipped' }] },
        'malformed-call': { stop: 'error_max_turns', tool_calls: [{ name: 'get_order', status: 'invalid' }] },
      });
      expect(code).toBe(1);
    }
  },
);
