import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { modelServer } from '../../support/model-server.ts';
import { project } from '../../support/project.ts';
import { suiteOf } from '../../support/suites.ts';

test('a simulated user is heard to the end, and a talk that it did not finish is no success', async () => {
  const server = await modelServer(() => ({ say: 'Well, I', finish: 'truncated' }));
  const playing = (model) => ({ agent: { user: { model, instructions: 'Ask.', max_messages: 2 } } });
  const saying = (...texts) => playing({ id: 'stub', script: texts.map((say) => ({ say })) });
  const site = project(
    suiteOf(
      {},
      saying('One.', 'Two.', 'Three.'),
      saying('One.', 'Yes, cancel it. [DONE]', 'Unsent.'),
      saying('**[DONE]**.', 'Unsent.'),
      playing('openai-chat/m'),
    ),
  );
  const { rows, out } = await site.run(['--live'], server.env);
  expect(
    rows.map(({ status, stop, model_calls }) => (status === 'error' ? status : [status, stop, model_calls])),
  ).toEqual([['failed', 'error_max_user_messages', 3], ['passed', 'success', 3], ['passed', 'success', 1], 'error']);
  expect(readFileSync(`${out}/transcripts.jsonl`, 'utf8')).toContain('"text":"Yes, cancel it.","from":"model"');
});
