import { expect, test } from 'vitest';
import { project } from '../support/project.ts';
import { APIS, ASK_FOR_ORDER, llamaServer, modelOf, ORDER_AGENT } from './support.ts';

// The server reads a request's schema only in Chat Completions. For the others, it is started with the same shape.
const VERDICT_GRAMMAR = String.raw`root ::= "{\"reason\": \"" [A-Za-z .]{1,60} "\", \"verdict\": \"" ("pass" | "fail") "\"}"`;

const whatHappened = ({ status, stop, answer, tool_calls, usage, grades }) => ({
  status,
  stop,
  answer,
  tool_calls,
  usage,
  grades,
});

test.for(APIS)(
  '$title: a trial with a tool is recorded, judged, replayed without the server and diffed',
  async (api) => {
    const agentServer = await llamaServer();
    const grammarArgs = api.protocol === 'openai-chat' ? [] : ['--grammar', VERDICT_GRAMMAR];
    const judgeServer = await llamaServer({ args: grammarArgs });
    const suite = {
      name: 'orders',
      agent: { ...ORDER_AGENT, model: modelOf(api, agentServer) },
      judge: modelOf(api, judgeServer, { maxTokens: 200 }),
      tasks: [
        {
          id: 'status',
          prompt: ASK_FOR_ORDER,
          expect: [{ executed: 'get_order' }, { judge: 'The agent says that the order is shipped.' }],
        },
      ],
    };
    const site = project({ 'evals/orders.yaml': suite });

    const recorded = await site.run(['--record']);
    const [row] = recorded.rows;
    expect(row, recorded.output).toMatchObject({
      source: 'live',
      stop: 'success',
      model_calls: 2,
      tool_calls: [{ name: 'get_order', args: { id: 'A1' }, status: 'ok' }],
      answer: expect.stringMatching(/\w/),
      cost_usd: null,
    });
    expect(row.warnings).toBeUndefined();
    expect(row.usage.input).toBeGreaterThan(100);
    expect(row.usage.output).toBeGreaterThan(10);
    // Either verdict will do, as long as the run follows it.
    const [executed, judged] = row.grades;
    expect(executed.verdict).toBe('pass');
    expect(judged.verdict, judged.reason).toMatch(/^(pass|fail)$/);
    expect(recorded.code).toBe(judged.verdict === 'pass' ? 0 : 1);

    await Promise.all([agentServer.stop(), judgeServer.stop()]);
    const replayed = await site.run();
    expect(replayed.code, replayed.output).toBe(recorded.code);
    expect(replayed.rows[0].source).toBe('replay');
    expect(replayed.rows.map(whatHappened)).toEqual([whatHappened(row)]);

    const diff = await site.evals(['diff', recorded.out, replayed.out, '--json']);
    expect(diff.code, diff.output).toBe(0);
    expect(JSON.parse(diff.stdout)).toMatchObject({ verdict: 'unchanged', delta: 0 });

    site.write('evals/orders.yaml', { ...suite, agent: { ...suite.agent, system: 'You cancel orders.' } });
    const drifted = await site.run();
    expect(drifted.code, drifted.output).toBe(4);
  },
);
