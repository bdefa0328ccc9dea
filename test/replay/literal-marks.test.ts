import { expect, test } from 'vitest';
import { modelServer } from '../support/model-server.ts';
import { project } from '../support/project.ts';

const MASKED = 'card [redacted]';
const OPEN = 'card 4111111111111111';
const suiteWith = (tool) => ({
  agent: { model: 'openai-chat/m', tools: { card: tool } },
  tasks: [{ id: 't', prompt: 'Which card?', expect: [{ executed: 'card' }, { contains: 'on file' }] }],
});
const moduleOf = (text) =>
  `export const card = { description: 'The card', parameters: { type: 'object' }, run: () => '${text}' };`;
const repeatingModel = () =>
  modelServer(({ turn, body }) => {
    if (turn === 1) return { calls: [{ name: 'card', args: {} }] };
    return { say: body.messages.at(-1).content === MASKED ? 'It is on file.' : 'It is 4111.' };
  });

test('a fake that no longer masks a word is drift', async () => {
  const app = project({ 'evals/s.yaml': suiteWith({ returns: MASKED }) }, (await repeatingModel()).env);
  expect((await app.run(['--record'])).code).toBe(0);
  expect((await app.run()).code).toBe(0);
  app.write('evals/s.yaml', suiteWith({ returns: OPEN }));
  expect((await app.run()).code).toBe(4);
});

test('a tool that no longer masks a word gives another result', async () => {
  const files = { 'evals/s.yaml': suiteWith({ module: '../card.mjs' }), 'card.mjs': moduleOf(MASKED) };
  const app = project(files, (await repeatingModel()).env);
  expect((await app.run(['--record'])).code).toBe(0);
  expect((await app.run()).code).toBe(0);
  expect((await app.run(['--verify'])).code).toBe(0);
  app.write('card.mjs', moduleOf(OPEN));
  expect((await app.run(['--verify'])).code).toBe(4);
  expect((await app.run(['--record'])).code).toBe(1);
});

test('a mark that hides a secret still stands for it when the tool runs again without the variable', async () => {
  const files = { 'evals/s.yaml': suiteWith({ module: '../card.mjs' }), 'card.mjs': moduleOf('card 9d41c7e2b6a0f358') };
  const app = project(files, (await repeatingModel()).env);
  expect((await app.run(['--record'], { CARD_TOKEN: '9d41c7e2b6a0f358' })).code).toBe(0);
  expect((await app.run(['--verify'])).code).toBe(0);
});
