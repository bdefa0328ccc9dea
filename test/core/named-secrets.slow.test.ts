import { globSync } from 'tinyglobby';
import { expect, test } from 'vitest';
import { modelServer } from '../support/model-server.ts';
import { project } from '../support/project.ts';
import { suiteOf } from '../support/suites.ts';

const [JUDGE, TASK] = ['made-up-0123456789', 'invented-9876543210'];

test.each([
  ['a run', []],
  ['a regrade', ['grade', 'latest']],
])("a label's note on %s loses a key that only a judge or one task names", async (_, regrade) => {
  const server = await modelServer(() => ({ say: '{"reason": "So.", "verdict": "pass"}' }));
  const model = (api_key_env) => ({ id: 'openai-chat/m', base_url: server.url, api_key_env });
  const graders = [{ human: 'It is kind.' }, { judge: { question: 'It greets.', model: model('JUDGE') } }];
  const site = project(suiteOf({}, { agent: { model: model('TASK') }, expect: graders }), { JUDGE, TASK });
  await site.run(['--record']);
  if (regrade.length > 0) await site.evals(regrade);
  const { child, done } = site.start(['review', '--by', 'ann']);
  child.stdin.end(`p tried ${JUDGE} and ${TASK}\n`);
  await done;
  const notes = globSync('fixtures/labels/**', { cwd: site.dir }).map((file) => JSON.parse(site.read(file)).note);
  expect(notes).toEqual(['tried [redacted] and [redacted]']);
});

test('beside a secret in a fake, a literal mark stands for no other word', async () => {
  const server = await modelServer(({ turn }) =>
    turn === 1 ? { calls: [{ name: 'card', args: {} }] } : { say: 'Hi' },
  );
  const suite = (card) =>
    suiteOf({ model: 'openai-chat/m', tools: { card: { returns: `card ${card} of ${TASK}` } } }, {});
  const site = project(suite('[redacted]'), server.env);
  const env = { CARD_TOKEN: TASK };
  expect((await site.run(['--record'], env)).code).toBe(0);
  expect(globSync('fixtures/**', { cwd: site.dir }).map(site.read).join()).not.toContain(TASK);
  const codes = async () => [(await site.run([], env)).code, (await site.run()).code];
  expect(await codes()).toEqual([0, 0]);
  site.write('evals/suite.yaml', suite('4111111111111111')['evals/suite.yaml']);
  expect(await codes()).toEqual([4, 4]);
});
