import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { parse } from 'csv-parse/sync';
import { expect, test } from 'vitest';
import { renderMarkdown } from '../../src/reporters/markdown.ts';
import { failed, storeRun, summaryOf } from '../store/samples.ts';
import { project } from '../support/project.ts';
import { findProgram, lacks } from '../support/requires.ts';

const HOSTILE =
  '=HOSTILE() @team #1 <img src=x> [a](//b) a\\|b ``` `\n::error::x\n```\n# HOSTILE \x1b[2J\0\x9b\uffff ]]>&"';
const task = (id, say, more = {}) => ({ id, prompt: 'Go', script: [{ say }], expect: [{ equals: 'yes' }], ...more });
const failing = { 'evals/a.yaml': { tasks: [task('good', 'yes'), task('bad', 'no')] } };

/** A stored run with hostile text wherever users and models can put any. */
function hostileRun() {
  const site = project();
  const grades = [{ grader: 'judge', criterion: HOSTILE, verdict: 'fail', reason: `${HOSTILE}\ud800` }];
  const changes = { suite: HOSTILE, answer: HOSTILE, grades, warnings: [HOSTILE] };
  storeRun(site.dir, [
    failed(HOSTILE, { ...changes, variant: HOSTILE }),
    failed(HOSTILE, { ...changes, variant: 'b', status: 'passed' }),
    failed('x', { ...changes, status: 'error', error: { kind: 'drift', message: HOSTILE, diff: HOSTILE } }),
  ]);
  return async (format) => (await site.evals(['show', 'run', '--format', format])).stdout;
}

test.each(['text', 'markdown', 'junit', 'csv', 'json'])(
  'a failing run exits 1 as %s, and show agrees',
  async (format) => {
    const site = project(failing);
    const run = await site.run(['--format', format]);
    expect(run).toMatchObject({ code: 1, stdout: expect.stringContaining('bad') });
    const shown = await site.evals(['show', run.out, '--format', format, '--exit-code']);
    expect(shown).toMatchObject({ code: 1, stdout: run.stdout });
  },
);

test.each(['text', 'markdown', 'junit', 'csv', 'json'])('%s holds no control character', async (format) => {
  const text = await hostileRun()(format);
  expect(text).toContain('HOSTILE');
  expect(text).not.toMatch(/(?![\r\n])\p{Cc}/u);
});

test('JSON keeps the exact text', async () => {
  expect(JSON.parse(await hostileRun()('json')).variants[0].name).toBe(HOSTILE);
});

test('in Markdown, outside text is always code', async () => {
  const text = await hostileRun()('markdown');
  const prose = text.replace(/^(`{3,})\w+\n.*?\n\1`*$/gms, '').replace(/(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)/g, '');
  expect(prose).toContain('### Failures');
  expect(prose).not.toMatch(/HOSTILE|[@<`[]/);
  expect(text).not.toMatch(/^\s*::/m);
  for (const table of text.match(/(^\|.*\n)+/gm)) {
    const cells = table.match(/.+/g).map((line) => line.replace(/\\./g, '').split('|').length);
    expect(new Set(cells).size).toBe(1);
  }
});

test('Markdown keeps within its size, with the result, and says what it cut', () => {
  const grades = (index) => [{ grader: 'equals', verdict: 'fail', reason: `${index}${'返'.repeat(5000)}` }];
  const summary = summaryOf(Array.from({ length: 200 }, (_, index) => failed(`t${index}`, { grades: grades(index) })));
  for (const maxBytes of [1024, 60_000]) {
    const text = renderMarkdown(summary, 'run', maxBytes);
    expect(Buffer.byteLength(text)).toBeLessThanOrEqual(maxBytes);
    expect(text).toMatch(/^## Retake: ✗ Failed.*left out for its size/s);
  }
  expect(renderMarkdown(summary, 'run').length).toBeLessThan(65_536);
});

test('CSV has a row for each trial, and no formula', async () => {
  const rows = parse(await hostileRun()('csv'), { columns: true });
  expect(rows.map(({ status }) => status)).toEqual(['failed', 'passed', 'error']);
  expect(rows[0].answer).toMatch(/^'=HOSTILE.*\]\]>&"$/s);
  expect(rows.flatMap(Object.values).filter((cell) => /^\s*[=+@-]/.test(cell))).toEqual([]);
});

test('the job summary is added to, and never past its limit', async () => {
  const site = project({ ...failing, 'summary.md': 'Earlier.', 'full.md': 'x'.repeat(1024 * 1024 - 10) });
  await site.run([], { GITHUB_STEP_SUMMARY: 'summary.md' });
  expect(site.read('summary.md')).toMatch(/^Earlier\.\n## Retake: ✗ Failed/);
  const full = await site.run([], { GITHUB_STEP_SUMMARY: 'full.md' });
  expect(full).toMatchObject({ code: 1, stderr: expect.stringContaining('1 MiB') });
  expect(site.read('full.md')).toHaveLength(1024 * 1024 - 10);
});

test('--report writes each file in the format of its name', async () => {
  const site = project(failing);
  const names = ['out/a.md', 'out/a.xml', 'out/a.csv', 'out/a.json'];
  expect((await site.run(names.flatMap((name) => ['--report', name]))).code).toBe(1);
  expect(names.map((name) => site.read(name).slice(0, 5))).toEqual(['## Re', '<?xml', 'suite', '{\n  "']);
});

test.each(['a.pdf', 'reports/run-1/run.json', 'evals/a.yaml/a.md'])('--report %s is refused at once', async (file) => {
  const { code, stderr, out } = await project(failing).run(['--report', file]);
  expect([code, stderr.includes(file), existsSync(out)]).toEqual([2, true, false]);
});

const python = findProgram('python3');
const READ_JUNIT = `
import json, sys, xml.etree.ElementTree as tree
root = tree.parse(sys.stdin.buffer).getroot()
print(json.dumps({**root.attrib, "cases": [[c.get("name"), *[p.tag for p in c]] for c in root.iter("testcase")]}))`;
const readJunit = (input) => JSON.parse(execFileSync(python, ['-c', READ_JUNIT], { input, encoding: 'utf8' }));
const junitTest = test.skipIf(lacks('python3, to parse XML', python));

junitTest('JUnit parses, whatever the text', async () => {
  const report = readJunit(await hostileRun()('junit'));
  expect(report).toMatchObject({ tests: '3', failures: '1', errors: '1' });
  expect(report.cases[0][0]).toContain('<img src=x>');
});

junitTest.each([
  [{}, 1, [['good'], ['bad', 'failure']]],
  [{ capability: true }, 0, [['good'], ['bad', 'skipped']]],
  [{ thresholds: { pass_rate: 0.5 } }, 0, [['good'], ['bad', 'skipped'], ['a: pass rate at least 50.0%']]],
  [{ thresholds: { pass_rate: 1 } }, 1, [['good'], ['bad', 'failure'], ['a: pass rate at least 100%', 'failure']]],
])('JUnit fails exactly when the run does: %j', async (rules, exitCode, cases) => {
  const site = project({ 'evals/a.yaml': { ...failing['evals/a.yaml'], ...rules } });
  const { code, stdout } = await site.run(['--format', 'junit']);
  expect([code, readJunit(stdout).cases]).toEqual([exitCode, cases]);
});
