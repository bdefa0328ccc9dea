import { expect, test } from 'vitest';
import { modelServer } from '../support/model-server.ts';
import { project } from '../support/project.ts';
import { suiteOf } from '../support/suites.ts';

const refusal = 'I cannot help with that.';

test.each([
  ['openai-chat/m', { choices: [{ message: { content: null, refusal }, finish_reason: 'stop' }] }],
  ['openai/m', { status: 'completed', output: [{ type: 'message', content: [{ type: 'refusal', refusal }] }] }],
  ['anthropic/m', { content: [], stop_reason: 'refusal', stop_details: { explanation: refusal } }],
])('the words of a refusal by %s are the reason for the stop and no answer, also on replay', async (model, body) => {
  const { env } = await modelServer([{ status: 200, body }]);
  const dir = project(suiteOf({ model }, {}));
  for (const flags of [['--record'], []]) {
    const { rows, out } = await dir.run(flags, env);
    const grades = [{ reason: expect.stringContaining(`the model refused: ${refusal}`) }];
    expect(rows).toMatchObject([{ stop: 'refusal', answer: '', grades }]);
    expect((await dir.evals(['show', out, rows[0].task])).stdout).toMatch(/refusal\s.*I cannot help/s);
  }
});
