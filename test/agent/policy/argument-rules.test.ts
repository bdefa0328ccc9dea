import { expect, test } from 'vitest';
import { decide } from '../../../src/agent/policy/decision.ts';
import { project } from '../../support/project.ts';
import { suiteOf } from '../../support/suites.ts';

const only = (test, value) =>
  decide({ tools: { t: { decision: 'allow', only: { arg: 'a', ...test } } } }, 't', { a: value }).decision;
const deny = (test, value) =>
  decide({ tools: { t: { decision: 'allow' } }, deny: [{ tool: 't', when: { arg: 'a', ...test } }] }, 't', { a: value })
    .decision;

test('an allowed command carries no other past the gate', () => {
  const rule = { command: ['npm test *', 'ls'] };
  const allowed = (line) => only(rule, line) === 'allow';
  expect(['npm test', 'npm test -- "a && b"', 'ls && npm test 2>&1'].filter((line) => !allowed(line))).toEqual([]);
  const tails = [' && x', '; x', ' | x', ' & x', '\nx', ' $(x)', ' `x`', ' > f', ' <(x)', ' #\nx', 'x', ' \\\\\nx'];
  expect([...tails.map((tail) => `npm test${tail}`), 'A=1 npm test', '', 7].filter(allowed)).toEqual([]);
});

test('a denied command is found wherever it stands in the line', () => {
  const rule = { command: ['rm *', 'git push *'] };
  const lines = [
    'ls && rm a',
    'sudo /bin/rm a',
    'git -C . push',
    'r""m a',
    'echo a | sh',
    '(rm a)',
    '$X a',
    'ls\nrm a',
  ];
  expect(lines.filter((line) => deny(rule, line) !== 'deny')).toEqual([]);
  expect(deny(rule, 'git status && ls > out.txt')).toBe('allow');
});

test('paths are resolved first, and doubt goes the stricter way', () => {
  const paths = ['src/a', './x/../src/a', 'src/../a', '../src/a', '/w/src/a', 'SRC/a', ['src/a', 'b'], null];
  expect(paths.map((path) => only({ path: 'src/**' }, path) === 'allow')).toEqual([
    true,
    true,
    false,
    false,
    false,
    false,
    false,
    false,
  ]);
  expect(paths.map((path) => deny({ path: 'src/**' }, path) === 'deny')).toEqual([
    true,
    true,
    false,
    true,
    true,
    true,
    true,
    true,
  ]);
  expect([-1, 0, '3'].map((value) => deny({ below: 0 }, value))).toEqual(['deny', 'allow', 'deny']);
});

test('white space that the shell takes for part of a word fits no pattern, and `..` leaves no starred word', () => {
  const lines = ['npm\u00a0test', 'npm\rtest', 'cat src/../.env', 'cat src/a..b', 'npm test ../a'];
  const decisions = lines.map((line) => only({ command: ['npm test *', 'cat src/*'] }, line));
  expect(decisions).toEqual(['deny', 'deny', 'deny', 'allow', 'allow']);
});

test('a denied folder covers what is in it, however either is written', () => {
  const cases = [
    ['keys', 'keys/a'],
    ['keys/', 'keys/a'],
    ['*/keys/', 'a/keys/b'],
    ['keys/**', 'keys/a\nb'],
    ['app/(shop)/**', 'app/(shop)/a'],
  ];
  expect(cases.filter(([path, value]) => deny({ path }, value) !== 'deny')).toEqual([]);
  expect([deny({ path: 'keys' }, 'keys2/a'), only({ path: '*.md' }, 'a.md/b')]).toEqual(['allow', 'deny']);
});

test('a name with no slash is denied at any depth, and allowed only at the top', () => {
  const cases = [
    ['.env', 'api/.env'],
    ['*.pem', 'a/b/key.pem'],
    ['keys/', 'a/keys/b'],
    ['secret*', 'a/secrets/b'],
    ['café', 'a/cafe\u0301'],
  ];
  expect(cases.flatMap(([path, value]) => [deny({ path }, value), only({ path }, value)])).not.toContain('allow');
  const spared = [
    deny({ path: './.env' }, 'api/.env'),
    deny({ path: 'a/b' }, 'c/a/b'),
    deny({ path: '.env' }, 'a.env'),
  ];
  expect(spared).toEqual(['allow', 'allow', 'allow']);
});

test('`unless` spares the question only when all its conditions surely hold', () => {
  const unless = [
    { arg: 'amount', below: 10 },
    { arg: 'to', one_of: ['ada'] },
  ];
  const policy = { tools: { t: { decision: 'ask', approver: 'lead', unless } } };
  const calls = [{ amount: 9, to: 'ada' }, { amount: 10, to: 'ada' }, { amount: 9, to: 'Ada' }, { to: 'ada' }];
  expect(calls.map((args) => decide(policy, 't', args).decision)).toEqual(['allow', 'ask', 'ask', 'ask']);
});

test('a threshold too long for a number is refused as that', async () => {
  const policy = { tools: { pay: { decision: 'allow', only: { arg: 'amount', above: 10n ** 20n } } } };
  const { code, output } = await project(suiteOf({ tools: { pay: { returns: 'ok' } }, policy }, {})).run();
  expect(code).toBe(2);
  expect(output).toContain('`above` has too many digits');
});
