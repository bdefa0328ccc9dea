import fc from 'fast-check';
import { expect, test } from 'vitest';
import { exitCodeOf } from '../../src/analysis/summary/exit-code.ts';
import { createSummariser } from '../../src/analysis/summary/summary.ts';
import { errored, failed, plan, row, summaryOf } from '../store/samples.ts';

const many = (count, make) => Array.from({ length: count }, (_, index) => make(`task-${index}`, index));
const grade = (verdict) => ({ grader: 'judge', verdict, reason: '' });

test('errors are counted once each, and left out of the rate', () => {
  expect(summaryOf([row('a'), failed('b'), errored('c'), errored('d', { kind: 'grader' })])).toMatchObject({
    ...{ trials: 4, passed: 1, failed: 1, errors: 2, graded: 2 },
    variants: [{ name: 'stub', pass_rate: 0.5, pass_at_k: { 1: 0.5 }, pass_hat_k: { 1: 0.5 } }],
  });
});

test('with no graded trial there is no rate', () => {
  const [variant] = summaryOf([errored('a')]).variants;
  expect([variant.pass_rate, variant.interval, variant.pass_at_k]).toEqual([null, null, {}]);
});

test('tasks weigh the same, in whichever suite, and k goes as far as every task has graded trials', () => {
  const [variant] = summaryOf([
    ...[1, 2, 3, 4].map((trial) => row('a', { trial })),
    row('a', { suite: 'other' }),
    failed('a', { suite: 'other', trial: 2 }),
    errored('a', {}, { suite: 'other', trial: 3 }),
  ]).variants;
  expect([variant.pass_rate, variant.pass_at_k, variant.pass_hat_k]).toEqual([
    0.75,
    { 1: 0.75, 2: 1 },
    { 1: 0.75, 2: 0.5 },
  ]);
});

test('replayed cost is not paid, and an unknown cost is never zero', () => {
  const rows = [row('a', { source: 'live', cost_usd: 0.1 }), row('b', { source: 'replay', cost_usd: 0.2 })];
  expect(summaryOf(rows)).toMatchObject({ cost_usd: 0.3, paid_usd: 0.1, sources: { replay: { cost_usd: 0.2 } } });
  expect(summaryOf([...rows, row('c', { source: 'replay', cost_usd: null })])).toMatchObject({
    cost_usd: null,
    paid_usd: 0.1,
  });
  expect(summaryOf([...rows, row('c', { source: 'live', cost_usd: null })]).paid_usd).toBeNull();
});

test.each([
  ['every trial passed', [row('a')], {}, 0],
  ['a trial failed', [row('a'), failed('b')], {}, 1],
  ['nothing ran', [], {}, 3],
  ['nothing was graded', [row('a', { status: 'ungraded', grades: [] })], {}, 3],
  ['an error beside a failure', [failed('a'), errored('b')], {}, 3],
  ['a pending trial', [row('a'), row('b', { status: 'pending', grades: [grade('pending')] })], {}, 3],
  ['an unknown grade in a failed trial', [failed('a', { grades: [grade('fail'), grade('unknown')] })], {}, 3],
  ['an unfinished run', [row('a')], { complete: false }, 3],
  ['rows lost after the run', [row('a')], { planned_trials: 2 }, 3],
  [
    'drift after hundreds of other errors',
    [...many(200, (task) => errored(task, { message: task })), errored('z', { kind: 'drift' })],
    {},
    4,
  ],
  ['an interrupt beside drift', [errored('a', { kind: 'drift' })], { halted: { kind: 'interrupted' } }, 130],
])('the exit code where %s', (_, rows, manifest, code) => {
  expect(exitCodeOf(summaryOf(rows, manifest))).toBe(code);
});

test('the summary is bounded, and the same whichever trial ends first', () => {
  const rows = many(600, (task, index) => {
    const changes = { suite: `suite-${index % 7}`, variant: `model-${index % 3}`, cost_usd: index / 1000 };
    if (index % 2) return errored(task, { message: `cause ${index % 250} ${'x'.repeat(9000)}` }, changes);
    return (index % 4 ? row : failed)(task, { ...changes, warnings: [`warning ${index % 5}`] });
  });
  const inOrder = summaryOf(rows);
  expect([inOrder.failures.length, inOrder.error_causes.length, inOrder.error_causes[0].count]).toEqual([100, 100, 3]);
  expect(inOrder.error_causes[0].message.length).toBeLessThan(4100);
  fc.assert(
    fc.property(fc.shuffledSubarray([...rows.keys()], { minLength: rows.length }), (arrival) => {
      const summariser = createSummariser();
      for (const order of arrival) summariser.add(rows[order], order);
      expect(JSON.stringify(summariser.summary({ ...plan(600), complete: true }))).toBe(JSON.stringify(inOrder));
    }),
    { seed: 3, numRuns: 5 },
  );
});
