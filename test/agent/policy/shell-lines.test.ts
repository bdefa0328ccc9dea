import { spawnSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { matchCommand } from '../../../src/agent/policy/command-pattern.ts';
import { project } from '../../support/project.ts';
import { findProgram, lacks } from '../../support/requires.ts';

const bash = findProgram('bash');
const PIECES = [
  ...[' ', ' ', ' ', '\t', '\n', '\r', '\u00a0', ';', '&&', '||', '|', '|&', '&', '(', ')', '{', '}', '{ ', ';}'],
  ...['\\', '\\ ', '\\\n', '\\\\', '\\;', '"', "'", '""', "''", '#', ' #', '!', '=', ',', '*', '?', '[', ']', '~'],
  ...[' 2>&1', '2>&1', '>', '<', '<<', '-', '2', 'x', 'x=1 ', 'time ', '{bad,}', 'b', 'ad', 'ba?', '@(', '<('],
  ...['bad', 'bad', ' bad', ';bad', 'good', ' good', ';good '],
];

test.skipIf(lacks('bash', bash))(
  'bash runs no other command in an allowed line, and no denied one in a cleared line',
  () => {
    const line = fc
      .tuple(
        fc.constantFrom('good ', 'good ', ''),
        fc.array(fc.constantFrom(...PIECES), { minLength: 1, maxLength: 8 }),
      )
      .map(([first, rest]) => first + rest.join(''));
    const lines = [...new Set(fc.sample(line, { seed: 6, numRuns: 1500 }))]
      .map((text) => ({ text, isAllowed: matchCommand(['good *'], text) === 'yes' }))
      .filter(({ text, isAllowed }) => isAllowed || matchCommand(['bad *'], text) === 'no');
    // No program can be found, so bash only reports each name. The file `bad` is there for globs to match.
    const dir = project({
      'work/bad': '',
      'play.sh': `
      PATH=/nowhere
      command_not_found_handle() { printf '%s %s\\0' "$number" "$1" >&9; return "$status"; }
      while IFS= read -r -d '' line; do
        for status in 0 1; do (eval "$line"; wait) </dev/null >/dev/null 2>&1; done
        number=$((number + 1))
      done 9>&1`,
    });
    const { stdout } = spawnSync(bash, ['../play.sh'], {
      cwd: dir.path('work'),
      env: { HOME: dir.path('work'), number: '0' },
      input: lines.map(({ text }) => `${text}\0`).join(''),
      encoding: 'utf8',
    });
    const ran = [...stdout.matchAll(/(\d+) ([^\0]*)\0/g)].map(([, at, name]) => ({ ...lines[at], name }));
    expect(ran.filter(({ isAllowed }) => isAllowed).length).toBeGreaterThan(200);
    expect(ran.filter(({ isAllowed }) => !isAllowed).length).toBeGreaterThan(100);
    expect(ran.filter(({ isAllowed, name }) => (isAllowed ? name !== 'good' : name === 'bad'))).toEqual([]);
  },
  120_000,
);

test('a command behind an escaped space, a glob or an assignment is neither allowed nor cleared', () => {
  const lines = [
    'echo hi \\ 2>&1;rm a',
    "echo hi \\ 2>&1|r''m a",
    'echo a#;rm a',
    'env /bin/r? a',
    'A=1 /bin/r[m] a',
    '{rm,a}',
    'echo() { rm a; }',
    'echo "a',
    'command . ./script',
  ];
  const decided = (line) => matchCommand(['echo *'], line) === 'yes' || matchCommand(['rm *'], line) === 'no';
  expect(lines.filter(decided)).toEqual([]);
});

test('quoted text is only text, however long', () => {
  const lines = [`echo '{"a":[${'1,'.repeat(200_000)}1],"b":{}}'`, 'echo "a\nb" \\\n c', 'echo * # note'];
  expect(lines.map((line) => [matchCommand(['echo *'], line), matchCommand(['rm *'], line)])).toEqual(
    lines.map(() => ['yes', 'no']),
  );
});
