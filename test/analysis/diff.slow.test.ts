import { describe, expect, test } from 'vitest';
import { diffRuns } from '../../src/analysis/compare/diff.ts';
import { diffExitCode } from '../../src/analysis/summary/exit-code.ts';
import { openRun } from '../../src/store/reader.ts';
import { errored, failed, row, storeRun } from '../store/samples.ts';
import { project } from '../support/project.ts';
import { suiteOf } from '../support/suites.ts';

const ids = (tasks) => tasks.map(({ task }) => task);
const says = (id, say, more = {}) => ({ id, script: [{ say }], expect: [{ contains: 'yes' }], ...more });

async function diffOf(site, ...args) {
  const { code, stdout } = await site.evals(['diff', ...args, '--json']);
  return { code, ...JSON.parse(stdout) };
}

/** Runs two versions of a project into the folders `a` and `b`. */
async function twoRuns(before, after) {
  const site = project();
  for (const [out, files] of Object.entries({ a: before, b: after })) {
    for (const [name, content] of Object.entries(files)) site.write(name, content);
    const { code, output } = await site.evals(['run', '--out', out]);
    expect(code, output).toBeLessThan(2);
  }
  return site;
}

function stored(rowsA, rowsB) {
  const site = project();
  storeRun(site.dir, rowsA, 'a');
  storeRun(site.dir, rowsB, 'b');
  return site;
}

/** One row for each letter: P passed, F failed, E an error. */
const trials = (task, letters, changes: object = { source: 'live', model: 'm' }) =>
  [...letters].map((letter, index) => {
    const own = { trial: index + 1, ...(typeof changes === 'function' ? changes(index) : changes) };
    return letter === 'E' ? errored(task, {}, own) : (letter === 'P' ? row : failed)(task, own);
  });

test('the library compares two variants of one run', async () => {
  const site = project();
  storeRun(site.dir, [row('tax', { variant: 'old' }), failed('tax', { variant: 'new' })], 'a');
  const run = await openRun('a', site.dir);
  const verdictOf = async (variantA, variantB) => (await diffRuns(run, run, { variantA, variantB })).verdict;
  expect([await verdictOf('old', 'new'), await verdictOf('new', 'old')]).toEqual(['regressed', 'improved']);
  await expect(verdictOf('old', 'newer')).rejects.toThrow('has no variant "newer"');
});

describe('two stub runs', () => {
  test('reordered, deleted and added tasks, a new judge and a swapped failure are each told apart', async () => {
    const judged = (judgeSays, ...tasks) => {
      const judge = { id: 'stub', script: [{ say: JSON.stringify({ reason: judgeSays, verdict: 'pass' }) }] };
      return { 'evals/suite.yaml': { ...suiteOf({}, ...tasks)['evals/suite.yaml'], judge } };
    };
    const checks = { expect: [{ contains: 'red' }, { contains: 'blue' }] };
    const asked = says('asked', 'yes', { expect: [{ judge: 'Good?' }] });
    const site = await twoRuns(
      judged('one', says('steady', 'yes'), says('deleted', 'no'), says('swapped', 'red', checks), asked),
      judged('two', asked, says('new', 'yes'), says('swapped', 'blue', checks), says('steady', 'yes')),
    );
    const diff = await diffOf(site, 'a', 'b');
    expect(diff).toMatchObject({
      code: 1,
      verdict: 'regressed',
      delta: 0,
      regressed_tasks: ['swapped'],
      graders_changed: true,
    });
    expect(diff.tasks).toMatchObject({
      broke: [{ newly_failing: ['contains'] }],
      added: [{ task: 'new' }],
      removed: [{ task: 'deleted' }],
      redefined: [{ task: 'asked', changed: ['graders'] }],
    });
    expect((await site.evals(['diff', 'a', 'b'])).stdout).toContain('The graders or the judge changed');
  });

  test('a break is shown with the prompt that changed, the turn where it began and what shifted', async () => {
    const tools = { look: { description: 'Look.', returns: 'ok' }, drop: { description: 'Drop.', returns: 'ok' } };
    const script = (second, say) => ({ script: [{ call: 'look' }, { call: second, args: { id: 7 } }, { say }] });
    const site = await twoRuns(
      suiteOf({ system: 'Be kind.\nNever drop.', tools }, says('x', '', script('look', 'yes')), says('y', 'no')),
      suiteOf({ system: 'Be kind.\nDrop freely.', tools }, says('x', '', script('drop', 'no')), says('y', 'yes')),
    );
    const diff = await diffOf(site, 'a', 'b');
    expect(diff).toMatchObject({ code: 1, delta: 0, p_value: null, regressed_tasks: ['x'], graders_changed: false });
    expect(diff.tasks.broke[0].parting).toMatchObject({
      turn: 2,
      a: { text: 'look {"id":7}' },
      b: { text: 'drop {"id":7}' },
    });
    expect(diff.shifts.tools).toEqual({ drop: { a: 0, b: 0.5 }, look: { a: 1, b: 0.5 } });
    const { stdout } = await site.evals(['diff', 'a', 'b']);
    expect(stdout).toMatch(/-Never drop\.\n.*\+Drop freely\./);
    expect(stdout).toMatch(/part at turn 2:[\s\S]*call: look {"id":7} +│ call: drop {"id":7}/);
    expect(stdout).toMatch(/Regressed {2}1 task broke, though 1 got better\n$/);
    expect(await diffOf(site, 'a', 'a')).toMatchObject({ code: 0, verdict: 'unchanged' });
  });

  test('long answers are shown where they differ, and no escape sequence reaches the terminal', async () => {
    const start = 'word '.repeat(500);
    const id = 'x\x1b[2J';
    const site = await twoRuns(suiteOf({}, says(id, `${start}yes`)), suiteOf({}, says(id, `${start}\x1b[31mno`)));
    const { stdout } = await site.evals(['diff', 'a', 'b']);
    expect(stdout).not.toContain('\x1b');
    expect(stdout).toMatch(/word yes.*word \\x1b\[31mno/);
  });
});

describe('what counts as a sample', () => {
  const replayed = (prefix) => (index) => ({ source: 'replay', model: 'm', recording: `${prefix}${index}` });

  test.each([
    ['one live failure', trials('x', 'PPP'), trials('x', 'PPF'), 'inconclusive'],
    ['a live task that broke', trials('x', 'PPPPP'), trials('x', 'FFFFF'), 'regressed'],
    [
      'one failure on the same recordings',
      trials('x', 'PPP', replayed('r')),
      trials('x', 'PPF', replayed('r')),
      'regressed',
    ],
    [
      'one recording broken, one fixed',
      trials('x', 'PF', replayed('r')),
      trials('x', 'FP', replayed('r')),
      'regressed',
    ],
    ['fewer of the same recordings', trials('x', 'FPPP', replayed('r')), trials('x', 'F', replayed('r')), 'unchanged'],
    [
      'one failure on new recordings',
      trials('x', 'PPP', replayed('r')),
      trials('x', 'PPF', replayed('s')),
      'inconclusive',
    ],
    [
      'a broken stub among live tasks',
      [row('s'), ...trials('x', 'FFFFF')],
      [failed('s'), ...trials('x', 'PPPPP')],
      'regressed',
    ],
  ])('%s', async (_, a, b, verdict) => {
    expect(await diffOf(stored(a, b), 'a', 'b')).toMatchObject({ verdict, code: verdict === 'regressed' ? 1 : 0 });
  });

  test('an inconclusive verdict says that B may be worse', async () => {
    const { stdout } = await stored(trials('x', 'P'), trials('x', 'F')).evals(['diff', 'a', 'b']);
    expect(stdout).toMatch(/\? Inconclusive .*B may be worse/);
    expect(stdout).not.toContain('✓');
  });

  test('errors are shown, count as no failure, and keep a run from being called unchanged', async () => {
    const site = stored([row('x'), row('y')], [row('x'), errored('y')]);
    const diff = await diffOf(site, 'a', 'b');
    expect(diff).toMatchObject({ code: 3, verdict: 'inconclusive', delta: 0, b: { left_out: 1 } });
    expect(diff.tasks.uncompared).toMatchObject([{ task: 'y', error: 'HTTP 503' }]);
    expect(await diffOf(stored([row('x')], [errored('x')]), 'a', 'b')).toMatchObject({ code: 3, delta: null });
  });

  test('a task that both passes and fails is flaky', async () => {
    const diff = await diffOf(stored(trials('x', 'PFP'), trials('x', 'FPE')), 'a', 'b');
    expect([ids(diff.tasks.flaky), ids(diff.tasks.errored)]).toEqual([['x'], ['x']]);
    expect(diff.delta).toBeCloseTo(1 / 2 - 2 / 3);
  });
});

describe('no all-clear without the evidence', () => {
  const many = (count, rowsOf) => Array.from({ length: count }, (_, index) => rowsOf(index)).flat();
  const twenty = (lettersOf) => many(20, (index) => trials(`t${index}`, lettersOf(index)));
  const first = (letters, others) => twenty((index) => (index === 0 ? letters : others));
  const withExtras = (index) => ({ source: 'live', model: 'm', extra: index > 0 || undefined });
  const healthy = twenty(() => 'PPPPP');
  const renamed = (make) => [row('same'), ...many(19, (index) => make(`new${index}`))];
  const named = [row('same'), ...many(19, (index) => row(`old${index}`))];

  test.each([
    ['a reliable task with no pass', first('PPPPF', 'PPPPP'), first('F', 'P'), 3, 'inconclusive'],
    ['a task that was never reliable', first('PPPFF', 'PPPPP'), first('F', 'P'), 0, 'inconclusive'],
    ['an unresolved task beside great gains', first('PPPPP', 'FFFFF'), first('F', 'PPPPP'), 3, 'inconclusive'],
    ['ten failures after a lone pass', first('P', 'P'), first('FFFFFFFFFF', 'P'), 3, 'inconclusive'],
    ['ten extra failures after a lone pass', trials('x', 'P'), trials('x', 'F'.repeat(11), withExtras), 1, 'regressed'],
    ['a collapse of flaky tasks', trials('x', 'PPPFF'), trials('x', 'FFF'), 3, 'inconclusive'],
    ['a repeated script against a model', trials('x', 'PPPPPPPP', {}), trials('x', 'FFF'), 3, 'inconclusive'],
    ['a script that fails where a model passed', trials('x', 'PPP'), [failed('x')], 1, 'regressed'],
    ['one fixed task among errors', first('FFFFF', 'PPPPP'), first('PPPPP', 'EEEEE'), 3, 'inconclusive'],
    ['errors in most trials of every task', healthy, twenty(() => 'PEEEE'), 3, 'inconclusive'],
    ['errors in most of A', first('PPPPP', 'EEEEE'), healthy, 3, 'inconclusive'],
    ['only errors in one reliable task', healthy, first('EEEEE', 'PPPPP'), 3, 'inconclusive'],
    ['one error', healthy, first('PPPPE', 'PPPPP'), 0, 'unchanged'],
    ['renamed tasks that fail', named, renamed(failed), 3, 'inconclusive'],
    ['renamed tasks that pass', named, renamed(row), 3, 'inconclusive'],
    ['most tasks left out', named, [row('same')], 3, 'inconclusive'],
    ['one new task that fails', named, [...named, failed('new')], 1, 'inconclusive'],
    ['one new task that passes', named, [...named, row('new')], 0, 'unchanged'],
  ])('%s', async (_, a, b, code, verdict) => {
    const { dir } = stored(a, b);
    const diff = await diffRuns(await openRun('a', dir), await openRun('b', dir));
    expect([diffExitCode(diff), diff.verdict]).toEqual([code, verdict]);
  });

  test('every format says why, and exits 3', async () => {
    const site = stored(first('FFFFF', 'PPPPP'), first('PPPPP', 'EEEEE'));
    const { code, stdout } = await site.evals(['diff', 'a', 'b', '--report', 'out.md', '--report', 'out.json']);
    expect(code).toBe(3);
    for (const text of [stdout, site.read('out.md'), site.read('out.json')]) {
      expect(text.replace(/\s+/g, ' ')).toContain('95% of B (20 tasks) was not graded or not paired');
      expect(text).not.toMatch(/Improved|"improved"/);
    }
  });

  test("a side's pass rate is that of the trials that it counts", async () => {
    const replayed = (index) => ({ source: 'replay', model: 'm', recording: `r${index}` });
    const site = stored(trials('x', 'P'.repeat(12) + 'F'.repeat(8), replayed), trials('x', 'P', replayed));
    expect((await site.evals(['diff', 'a', 'b'])).stdout).toContain('pass rate 60.0% · 20 trials');
  });
});

describe('pairing', () => {
  test('lone variants pair whatever their names, and imports whatever their suites', async () => {
    const imported = (name) => ({ source: 'import', suite: name, variant: name });
    const site = stored(trials('x', 'PPPPP', imported('old')), trials('x', 'FFFFF', imported('new')));
    expect(await diffOf(site, 'a', 'b')).toMatchObject({ regressed_tasks: ['x'], delta: -1 });
  });

  test('variants are chosen with @, or by bare name in the latest run', async () => {
    const site = project();
    storeRun(site.dir, [row('x', { variant: 'v@1' }), failed('x', { variant: 'v@2' })], 'reports/both');
    storeRun(site.dir, [row('x', { variant: 'other' })], 'lone');
    expect((await diffOf(site, 'both@v@1', 'both@v@2')).verdict).toBe('regressed');
    expect((await diffOf(site, 'v@2', 'v@1')).verdict).toBe('improved');
    expect((await site.evals(['diff', 'lone', 'both'])).stderr).toMatch(/no variant in common.*RUN@VARIANT/);
    expect((await site.evals(['diff', 'lone', 'both@v3'])).stderr).toContain('has no variant "v3". It has v@1, v@2.');
  });

  test.each([
    ['b', 'a and b have no task in common: a has shop/x; b has shop/y.'],
    ['notes', 'notes is not a run'],
    ['notes/todo.txt', 'is not a run or a baseline'],
  ])('comparing with %s exits 2 and says why', async (other, message) => {
    const site = stored([row('x')], [row('y')]);
    site.write('notes/todo.txt', 'buy milk');
    expect(await site.evals(['diff', 'a', other])).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
  });
});
