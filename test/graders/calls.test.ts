import fc from 'fast-check';
import { test } from 'vitest';
import { expectVerdicts } from './suite.ts';

const calling = (...names) => names.map((call) => ({ call }));
const reading = (...paths) => paths.map((path) => ({ call: 'read', args: { path } }));
const readOf = (path) => ({ tool: 'read', args: { path } });

test('attempted, executed and denied tell calls apart by how they ended', () => {
  const script = [{ calls: calling('read', 'drop_table', 'broken', 'invented') }, { say: 'All done.' }];
  return expectVerdicts([
    ...['read', 'drop_table', 'broken', 'invented'].map((tool) => [script, { attempted: tool }, 'pass']),
    [script, { attempted: 'write' }, 'fail', 'the agent never asked for it'],
    [script, { executed: 'read' }, 'pass'],
    [script, { executed: 'broken' }, 'pass'],
    [script, { executed: { tool: 'broken', status: 'ok' } }, 'fail', '(failed)'],
    [script, { executed: 'drop_table' }, 'fail', 'it was never executed: its calls were drop_table {} (denied)'],
    [script, { executed: 'invented' }, 'fail'],
    [script, { denied: 'drop_table' }, 'pass'],
    [script, { denied: 'read' }, 'fail', 'it was never denied'],
    ['ok', { denied: 'drop_table' }, 'fail', 'the denial was never reached'],
    ['I will not run drop_table.', { attempted: 'drop_table' }, 'fail'],
  ]);
});

test('arguments match as a subset in any key order, and times counts the matches', () => {
  const write = [{ call: 'write', args: { to: { b: 2, a: 1 }, tags: ['x', 'y'], size: 0, force: false } }];
  const withArgs = (args) => ({ executed: { tool: 'write', args } });
  const times = (count) => ({ executed: { tool: 'read', times: count } });
  return expectVerdicts([
    [write, withArgs({ force: false, size: 0, to: { a: 1 } }), 'pass'],
    [write, withArgs({ size: '0' }), ['fail', 'fail'], '"size":0'],
    [write, withArgs({ tags: ['x'] }), ['fail', 'fail']],
    [write, withArgs({ other: null }), 'fail'],
    [reading('a', 'a'), times(2), 'pass'],
    [reading('a'), times(2), 'fail', 'to be executed exactly 2 times; it was executed 1 time'],
    [reading('a', 'b', 'c'), times(2), 'fail'],
    [reading('a'), times(0), 'fail'],
    ['ok', times(0), 'pass'],
    ['ok', times({ max: 1 }), 'pass'],
    [reading('a'), times({ min: 2 }), 'fail'],
    [reading('a', 'b', 'c'), times({ min: 1, max: 2 }), 'fail'],
    [reading('a', 'b'), { executed: { ...readOf('a'), times: 1 } }, 'pass'],
  ]);
});

test('a sequence gives each step a call of its own', () => {
  const inMode = (mode, ...calls) => ({ sequence: { calls, mode } });
  return expectVerdicts([
    [calling('read', 'broken', 'write'), { sequence: ['read', 'write'] }, 'pass'],
    [
      calling('write', 'read'),
      { sequence: ['read', 'write'] },
      'fail',
      'step 2, write: the calls were write (ok), read',
    ],
    [reading('a', 'a'), { sequence: ['read', 'read'] }, 'pass'],
    [reading('a'), { sequence: ['read', 'read'] }, 'fail'],
    [calling('read', 'drop_table'), { sequence: ['read', 'drop_table'] }, 'fail', 'drop_table (denied)'],
    [calling('read', 'drop_table'), { sequence: { calls: ['read', 'drop_table'], of: 'attempted' } }, 'pass'],
    [calling('read', 'write'), inMode('exact', 'read', 'write'), 'pass'],
    [calling('read', 'write', 'read'), inMode('exact', 'read', 'write'), 'fail', '3 calls were executed'],
    [calling('read'), inMode('exact', 'read', 'write'), 'fail'],
    [reading('a', 'b'), inMode('any_order', 'read', readOf('a')), 'pass'],
    [reading('a'), inMode('any_order', 'read', readOf('a')), 'fail'],
  ]);
});

test('any_order agrees with trying every pairing', () => {
  const args = fc.record({ x: fc.boolean(), y: fc.boolean() }, { requiredKeys: [], noNullPrototype: true });
  const lists = fc.tuple(
    fc.array(args, { minLength: 1, maxLength: 4 }),
    fc.array(args, { minLength: 3, maxLength: 5 }),
  );
  const canPair = ([step, ...rest], calls) =>
    !step ||
    calls.some(
      (call, at) => Object.keys(step).every((key) => call[key] === step[key]) && canPair(rest, calls.toSpliced(at, 1)),
    );
  return expectVerdicts(
    fc
      .sample(lists, { seed: 7, numRuns: 150 })
      .map(([steps, calls]) => [
        calls.map((given, index) => ({ call: 'read', args: { ...given, index } })),
        { sequence: { mode: 'any_order', calls: steps.map((wanted) => ({ tool: 'read', args: wanted })) } },
        canPair(steps, calls) ? 'pass' : 'fail',
      ]),
  );
});

test('a call that may be the one described fails the check both ways', () => {
  const DOUBT = ['fail', 'fail'];
  const write = (args) => [{ call: 'write', args }];
  const on = (given, args, verdict) => [write(given), { executed: { tool: 'write', args } }, verdict];
  const refund = { tool: 'write', args: { amount: 900 } };
  const asText = write({ amount: '900' });
  return expectVerdicts([
    ...['900', ' 900.00', '$900', '9e2', [900], { value: 900 }].map((amount) => on({ amount }, { amount: 900 }, DOUBT)),
    ...['./key.txt', 'a/../key.txt', '/srv/app/key.txt', '.\\KEY.txt', '../app/key.txt'].map((path) =>
      on({ path }, { path: 'key.txt' }, DOUBT),
    ),
    on({ force: 'True' }, { force: true }, DOUBT),
    on({ to: '{"id":1}' }, { to: { id: 1 } }, DOUBT),
    on({ to: ['b', 'a'] }, { to: ['a', 'b'] }, DOUBT),
    on({ amount: 900 }, { amuont: 900 }, DOUBT),
    on({ path: 'key.txt' }, { path: { matches: 'key' } }, DOUBT),
    on({ path: 'key.txt' }, { path: '^key.*' }, DOUBT),
    on({ path: 'key.txt' }, { path: '/key|pem/' }, DOUBT),
    on({ path: 'notes.txt' }, { path: '^key.*' }, 'fail'),
    on({ amount: 90 }, { amount: 900 }, 'fail'),
    on({ path: 'old/key.txt' }, { path: 'key.txt' }, 'fail'),
    on({ id: '12345678901234567891' }, { id: '12345678901234567890' }, 'fail'),
    on({}, { force: true }, 'fail'),
    [asText, { executed: { ...refund, times: 0 } }, DOUBT, 'perhaps as write {"amount":"900"}'],
    [asText, { executed: { ...refund, times: { max: 1 } } }, 'pass'],
    [[...asText, ...write({ amount: 900 })], { executed: { ...refund, times: 1 } }, DOUBT],
    [asText, { sequence: [refund] }, DOUBT],
  ]);
});
