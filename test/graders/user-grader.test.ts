import { expect, test } from 'vitest';
import * as library from '../../dist/index.js';
import { modelServer } from '../support/model-server.ts';
import { project } from '../support/project.ts';

const task = (id, code) => ({ id, prompt: 'Go.', script: [{ say: 'Done.' }], expect: [{ code }] });
const asking = (name) => task(name, { module: `./g.mjs#${name}`, judge: true });
const judge = 'anthropic/claude-haiku-5-5';
const graders = `
export const both = async (trial, options, { judge }) => {
  const [polite, rude] = await Promise.all([judge('It is polite.'), judge({ question: 'It is rude.' })]);
  return { verdict: polite.verdict, reason: 'rude: ' + rude.verdict, score: 0.5, turn: 1 };
};
export const forgiving = (trial, options, { judge }) => judge('It is short.').catch(() => true);
export const picky = (trial, options, { judge }) => judge({ question: 'It is short.', model: 'openai/other' });`;
const judgeServer = () =>
  modelServer(({ body }) => ({
    say: JSON.stringify({ reason: 'So.', verdict: JSON.stringify(body).includes('It is rude.') ? 'fail' : 'pass' }),
  }));

test("a grader's questions to the judge are recorded and replayed, and a missing recording never passes", async () => {
  const server = await judgeServer();
  const site = project({ 'evals/g.mjs': graders, 'evals/s.yaml': { judge, tasks: [asking('both')] } }, server.env);
  const recorded = await site.run(['--record']);
  expect(recorded.code, recorded.output).toBe(0);
  expect(recorded.rows[0].grades).toMatchObject([
    { score: 0.5, turn: 1, reason: expect.stringContaining('rude: fail') },
  ]);
  expect(recorded.rows[0].apart.judge.model_calls).toBe(2);

  const tasks = [asking('both'), asking('forgiving'), asking('picky'), task('unasked', './g.mjs#forgiving')];
  site.write('evals/s.yaml', { judge, tasks });
  const { rows } = await site.run();
  const [both, forgiving, picky, unasked] = tasks.map(({ id }) => rows.find((row) => row.task === id));
  expect(both.grades).toEqual(recorded.rows[0].grades);
  expect(forgiving).toMatchObject({ status: 'error', error: { kind: 'drift' } });
  expect(picky.grades[0].reason).toContain("only the suite's judge");
  expect(unasked.grades[0]).toMatchObject({ verdict: 'error', reason: expect.stringContaining('judge: true') });
  expect(server.requests).toHaveLength(2);
});

test("the cost cap holds back a grader's questions", async () => {
  const server = await judgeServer();
  const site = project({ 'evals/g.mjs': graders, 'evals/s.yaml': { judge, tasks: [asking('forgiving')] } }, server.env);
  const { code, output } = await site.run(['--record', '--max-cost', '0.0000001']);
  expect(output).toMatch(/max-cost/);
  expect(code).not.toBe(0);
  expect(server.requests).toHaveLength(0);
});

test('the package has the same exports in every kind of module', async () => {
  const grader = "() => ({ verdict: 'pass', reason: Object.keys(all).filter((name) => all[name]).sort().join() })";
  const esm = `import * as all from 'retake-evals';\nexport default ${grader};`;
  const cjs = `const all = require('retake-evals');\nmodule.exports = ${grader};`;
  const files = { 'g.ts': esm, 'g.mts': esm, 'g.mjs': esm, 'g.js': esm, 'g.cjs': cjs, 'g.cts': cjs };
  const tasks = Object.keys(files).map((name) => task(name, `../${name}`));
  const { rows } = await project({ ...files, 'evals/s.yaml': { tasks } }).run();
  const seen = rows.map(({ grades }) => grades[0].reason.split(': ').at(-1));
  expect(seen).toEqual(tasks.map(() => Object.keys(library).sort().join()));
});

test('a call that should not have been made is named by its turn', async () => {
  const script = [{ call: 'read' }, { call: 'pay' }, { call: 'pay' }, { say: 'Done.' }];
  const checks = [{ not: { executed: 'pay' } }, { executed: { tool: 'pay', times: 1 } }, { executed: 'read' }];
  const agent = { tools: { read: { returns: 'a' }, pay: { returns: 'b' } } };
  const { rows } = await project({
    'evals/s.yaml': { agent, tasks: [{ id: 'a', prompt: 'Go.', script, expect: checks }] },
  }).run();
  expect(rows[0].grades.map(({ turn }) => turn)).toEqual([2, 3, undefined]);
});
