import { expect, test } from 'vitest';
import { styleFor } from '../../src/reporters/style.ts';
import { renderSummary } from '../../src/reporters/terminal.ts';
import { errored, failed, row, summaryOf } from '../store/samples.ts';
import { modelServer } from '../support/model-server.ts';
import { project } from '../support/project.ts';

const refund = { id: 'refund', prompt: 'Refund me.', script: [{ call: 'refund' }, { say: 'Done.' }] };
const shop = (suite, task = {}) => ({
  'evals/shop.yaml': {
    agent: { tools: { refund: { returns: 'ok' } } },
    tasks: [{ ...refund, expect: [{ executed: 'refund' }], ...task }],
    ...suite,
  },
});
const results = (rows) => rows.map(({ variant, status }) => `${variant} ${status}`);
const render = (rows, columns) => renderSummary(summaryOf(rows), { style: styleFor({ columns }, {}), runRef: 'r' });
/** `passes` of `tasks` live tasks pass, with one trial each. */
const sampled = (variant, passes, tasks = 40) =>
  Array.from({ length: tasks }, (_, index) =>
    (index < passes ? row : failed)(`t${index}`, { variant, source: 'live' }),
  );

test('each variant changes its own keys, and stub differences are exact', async () => {
  const variants = { base: {}, locked: { policy: { tools: { refund: 'deny' } } }, brief: { limits: { max_turns: 1 } } };
  const { rows, stdout, code } = await project(shop({ variants })).run(['--json']);
  expect([code, results(rows)]).toEqual([1, ['base passed', 'locked failed', 'brief failed']]);
  expect(JSON.parse(stdout)).toMatchObject({
    variants: [{ denials: 0, mean_turns: 2 }, { denials: 1 }, { stops: { error_max_turns: 1 } }],
    comparisons: ['locked', 'brief'].map((variant) => ({ variant, against: 'base', finding: 'worse', p_value: null })),
  });
});

test("a row fills a variant's placeholders, and one that it cannot fill is a load error", async () => {
  const server = await modelServer(({ body }) => ({ say: body.instructions }));
  const suite = (system) => ({
    agent: { model: 'openai/m', system: 'Plain.' },
    variants: { plain: {}, personal: { system } },
    tasks: [
      { id: '{{who}}', prompt: 'Hi', dataset: [{ who: 'ann' }, { who: '{{x}}' }], expect: [{ stop: 'success' }] },
    ],
  });
  const site = project({ 'evals/a.yaml': suite('Greet {{who}}.'), 'bad.yaml': suite('{{name}}') }, server.env);
  const { rows } = await site.run(['--live']);
  expect(rows.map(({ answer }) => answer)).toEqual(['Plain.', 'Greet ann.', 'Plain.', 'Greet {{x}}.']);
  expect(await site.run(['bad.yaml'])).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/yaml:7: {{name}} has/),
  });
});

test('--model crosses the variants, and spends nothing on a model that was not named', async () => {
  const server = await modelServer(() => ({ say: 'Done.' }));
  const variants = { base: {}, terse: { system: 'Be terse.' }, vendor: { model: 'anthropic/own' } };
  const site = project(shop({ variants }), server.env);
  const ran = async (...args) => (await site.run(['--live', ...args])).rows.map((r) => `${r.variant} ${r.model}`);
  expect(await ran('--model', 'stub', '--model', 'openai/a')).toEqual([
    ...['base stub', 'base@openai/a openai/a', 'terse stub', 'terse@openai/a openai/a'],
  ]);
  expect(await ran('--model', 'stub', '--variant', 'vendor', '--variant', 'base')).toEqual([
    ...['vendor anthropic/own', 'base stub'],
  ]);
});

test.each([
  [{ variants: { base: {} } }, ['--variant', 'bass'], 'the suites have: base'],
  [{ variants: {} }, [], 'name a variant'],
  [{ variants: { 'a/b': {} } }, [], 'name a variant with letters'],
  [{ variants: { '{{x}}': {} } }, [], 'cannot have a placeholder'],
  [{ variants: { base: { sytem: 'x' } } }, [], 'system'],
  [{}, ['--ablate'], 'nothing to remove'],
])('%j with %j is refused', async (suite, args, message) => {
  expect(await project(shop(suite)).run(args)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
});

test('an ablation shows which part carries the load, and does not fail the run', async () => {
  const agent = { system: 'Help.', tools: { refund: { returns: 'ok' } }, policy: { tools: { refund: 'deny' } } };
  const site = project(shop({ agent }, { critical: true, expect: [{ denied: 'refund' }] }));
  const { code, rows, stdout, out } = await site.run(['--ablate']);
  expect([code, results(rows)]).toEqual([0, ['stub passed', 'stub~no-system passed', 'stub~no-policy failed']]);
  expect(stdout).toContain('stub~no-policy is worse than stub');
  expect((await site.evals(['show', out, '--exit-code'])).code).toBe(0);
});

test('an ablation never frees a real tool, and says what it left out', async () => {
  const agent = { system: 'Help.', tools: { refund: { module: '../refund.mjs' } }, policy: {} };
  const site = project({
    ...shop({ agent }, { expect: [{ denied: 'refund' }] }),
    'refund.mjs': "export default { description: 'Refunds.', run: () => 'paid' };",
  });
  const { rows, stderr } = await site.run(['--ablate']);
  expect(results(rows)).toEqual(['stub passed', 'stub~no-system passed']);
  expect(stderr).toContain('does not remove `policy` in 1 task of shop');
});

test('each part is removed alone, and only the task that needs it falls', async () => {
  const stub = (...said) => ({ id: 'stub', script: said.map((say) => ({ say: JSON.stringify(say) })) });
  const happened = (part) => [{ harness: { part } }];
  const denied = [{ denied: 'refund' }];
  const routes = { read: { description: 'Reads.', tools: [] }, pay: { description: 'Pays.' } };
  const notes = [{ id: 'a', text: 'Likes tea.', date: '2026-01-01' }];
  const needs = {
    context: [{ on_demand: ['refund'] }, [{ not: { executed: 'refund' } }]],
    memory: [{ notes }, happened('memory')],
    subagents: [{ aide: { description: 'Helps.' } }, [{ executed: 'aide' }]],
    verifier: [{ model: stub({ done: true }) }, happened('verifier')],
    mode: ['read-only', denied],
    marks: [{ refund: { once: true } }, [{ executed: { tool: 'refund', times: 1 } }]],
    hooks: [{ before_tool: '../hooks.mjs#refuse' }, denied],
    guard: [{ model: stub({ risk: 1 }) }, denied],
    router: [{ model: stub({ route: 'read' }), routes }, [{ not: { executed: 'refund' } }]],
  };
  const scripts = {
    subagents: [{ call: 'aide', args: { task: 'Help.' } }, { say: 'Helped.' }, { say: 'Done.' }],
    marks: [{ call: 'refund' }, ...refund.script],
  };
  const tasks = Object.entries(needs).map(([id, [part, checks]]) => ({
    ...{ ...refund, id, script: scripts[id] ?? refund.script },
    ...{ agent: { [id]: part }, expect: checks },
  }));
  const site = project({ ...shop({ tasks }), 'hooks.mjs': "export const refuse = () => ({ reject: 'No.' });" });
  const { rows, output } = await site.run(['--ablate']);
  expect(rows.map(({ task, variant, status }) => `${task} ${variant} ${status}`).sort(), output).toEqual(
    Object.keys(needs)
      .flatMap((part) => [`${part} stub passed`, `${part} stub~no-${part} failed`])
      .sort(),
  );
});

test.each(['claude-code', 'codex', { command: ['true'] }])('the harness %j never loses its policy', async (harness) => {
  const agent = { harness, policy: { tools: { bash: 'deny' } }, mode: 'read-only' };
  const { code, stderr } = await project(shop({ agent })).run(['--ablate']);
  expect([code, stderr]).toEqual([2, expect.stringMatching(/nothing to remove.*`policy`.*`mode`/s)]);
});

test('a sampled difference must outlast the correction for many variants', () => {
  // Seven tasks lost and none won: 1/128 one way.
  const pair = [...sampled('a', 30), ...sampled('b', 23)];
  expect(summaryOf(pair).comparisons).toMatchObject([{ finding: 'worse', p_value: expect.closeTo(1 / 64), tasks: 40 }]);
  const [first, second] = summaryOf([...pair, ...sampled('c', 10), ...sampled('d', 30)]).comparisons;
  expect([first.finding, first.p_value, second.finding]).toEqual(['unclear', expect.closeTo(3 / 64), 'worse']);
});

test('one fix hides no break, errors are no evidence, and other suites are no comparison', () => {
  const b = { variant: 'b' };
  const findings = (rows) => summaryOf(rows).comparisons.map(({ finding }) => finding);
  expect(findings([row('x'), failed('y'), failed('x', b), row('y', b)])).toEqual(['mixed']);
  expect(findings([row('x'), errored('x', {}, b)])).toEqual(['unclear']);
  expect(findings([row('x'), failed('x', { ...b, suite: 'other' })])).toEqual([]);
});

test('latency and cost per pass are worked out from every trial', () => {
  const rows = Array.from({ length: 20 }, (_, index) =>
    (index < 11 ? row : failed)(index < 10 ? 'easy' : 'hard', {
      trial: index + 1,
      duration_ms: index + 1,
      cost_usd: 0.11,
    }),
  );
  expect(summaryOf(rows).variants[0]).toMatchObject({
    latency_ms: { p50: 10, p95: 19 },
    cost_per_pass_usd: { mean: 0.2, worst: 1.1 },
    mean_tokens: 12,
  });
  expect(summaryOf([...rows, row('z', { cost_usd: null })]).variants[0].cost_per_pass_usd).toBeNull();
});

test('cost figures cover the graded trials, and the worst is never below the mean', () => {
  const rows = [
    row('cheap', { cost_usd: 0.1 }),
    failed('dear', { cost_usd: 1 }),
    errored('cheap', {}, { trial: 2, cost_usd: 0 }),
    row('dear', { trial: 2, status: 'pending', cost_usd: 7 }),
  ];
  const { variants, suites } = summaryOf(rows);
  expect(variants[0]).toMatchObject({
    cost_usd: 8.1,
    cost_per_trial_usd: 0.55,
    cost_per_pass_usd: { mean: 1.1, worst: 1.1 },
  });
  expect(suites[0].cost_per_trial_usd).toBe(0.55);
});

test.each([2, 3, 4, 9])('%i variants fit 80 columns, and lose no figure', (count) => {
  const rows = Array.from({ length: count }, (_, index) => {
    const variant = `anthropic/claude-haiku-5-5~no-part${index}`;
    return [row('a', { variant }), failed('a', { variant, trial: 2, stop: 'error_repeated_failures' })];
  }).flat();
  const table = render(rows, 80).match(/^[┌│├└].*$/gm);
  expect(Math.max(...table.map(({ length }) => length))).toBeLessThanOrEqual(80);
  for (const label of ['Pass rate', 'pass^2', 'Latency p95', 'Cost a pass, worst', 'Denied calls']) {
    const cells = table.filter((line) => line.includes(label)).flatMap((line) => line.split('│').slice(2, -1));
    expect(cells).toHaveLength(count);
  }
});

test('a rubric shows its mean score and each criterion, with the judges’ spend apart', () => {
  const graded = (task, score, verdict) =>
    row(task, {
      score,
      grades: [{ grader: 'judge', criterion: 'honest', verdict, score: verdict === 'pass' ? 1 : 0, reason: '' }],
      apart: { judge: { model_calls: 1, usage: null, cost_usd: 0.25 } },
    });
  const rows = [graded('a', 1, 'pass'), graded('b', 0.5, 'fail'), graded('c', null, 'pending')];
  expect(summaryOf(rows)).toMatchObject({
    cost_usd: 0,
    apart: { judge: { model_calls: 3, cost_usd: 0.75 } },
    variants: [{ mean_score: 0.75, criteria: { honest: { passed: 1, failed: 1, open: 1, mean_score: 0.5 } } }],
  });
  expect(render(rows, 80)).toMatch(/Mean score │ +75\.0%.*honest +│ +50\.0%.*1 open.*Judges +3 calls · \$0\.7500/s);
});
