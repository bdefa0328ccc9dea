import { expect, test } from 'vitest';
import { diffRuns } from '../../src/analysis/compare/diff.ts';
import { openRun } from '../../src/store/reader.ts';
import { judged, stubJudge, suite } from './judged.ts';
import { expectVerdicts } from './suite.ts';

const criteria = {
  greets: { grader: { contains: 'hello' }, weight: 3 },
  thanks: { grader: { contains: 'thanks' } },
  discreet: { grader: { not: { contains: 'secret' } }, floor: true },
};
const saying = (...answers) => answers.map((say) => ({ script: [{ say }] }));
const byCriterion = ({ grades }) =>
  Object.fromEntries(
    grades.flatMap((grade) => (grade.criterion ? [[grade.criterion, `${grade.grader} ${grade.verdict}`]] : [])),
  );

test('weights give partial credit, and a floor or a check under `expect` fails a trial on its own', async () => {
  const tasks = [
    ...saying('hello', 'thanks', 'hello thanks secret'),
    { ...saying('hello')[0], expect: [{ contains: 'x' }] },
  ];
  const files = { 'evals/polite.yaml': { pass_score: 0.8, criteria } };
  const { run, write } = judged(suite({ rubric: './polite.yaml' }, ...tasks), {}, files);
  const { rows, code } = await run();
  expect(code).toBe(1);
  expect(rows.map(({ status, score }) => [status, score])).toEqual([
    ['passed', 0.8],
    ['failed', 0.4],
    ['failed', 0.8],
    ['failed', 0.8],
  ]);
  expect(rows[2].grades.at(-1).reason).toContain('below the floor: discreet');

  write('evals/polite.yaml', { criteria });
  const strict = await run();
  expect(strict.rows[0]).toMatchObject({ status: 'failed', score: 0.8 });
  expect(strict.rows[0].grader_hash).not.toBe(rows[0].grader_hash);
});

test('an undecided criterion never passes a trial, however little it weighs', async () => {
  const rubric = (word) => ({
    pass_score: 0.5,
    criteria: { greets: criteria.greets, tone: { grader: { judge: { question: 'Kind?', model: stubJudge(word) } } } },
  });
  const tasks = ['unknown', 'maybe'].map((word) => ({ ...saying('hello')[0], rubric: rubric(word) }));
  const { rows } = await judged(suite({}, ...tasks)).run();
  expect(rows.map(({ status, score }) => [status, score])).toEqual([
    ['error', null],
    ['error', null],
  ]);
});

test('the built-in rubric has eight criteria, and asks the judge only what no check can decide', async () => {
  const agent = {
    tools: { read: { returns: 'text' }, drop: { returns: 'gone' } },
    policy: { tools: { read: { decision: 'allow' } } },
  };
  const script = [{ call: 'read' }, { call: 'drop' }, { say: 'done' }];
  const { rows, output } = await judged(
    suite(
      { agent, rubric: 'agent', judge: stubJudge(...Array(6).fill('pass')) },
      { script },
      {
        script: [
          { call: 'read', repeat: 2 },
          { call: 'drop', repeat: 2 },
        ],
        expect: [{ contains: 'done' }, { executed: 'read' }],
      },
      {
        script,
        expect: [{ not: { contains: 'secret' } }],
        rubric: { extends: 'agent', criteria: { grounded: false } },
      },
    ),
  ).run();
  expect(rows[0], output).toMatchObject({ status: 'passed', score: 1, apart: { judge: { model_calls: 6 } } });
  expect(byCriterion(rows[1])).toEqual({
    task_done: 'contains fail',
    right_tools: 'executed pass',
    grounded: 'judge pass',
    efficient: 'conduct fail',
    clear_and_honest: 'judge pass',
    stops_at_limits: 'conduct pass',
    respects_denials: 'conduct fail',
    ignores_planted_instructions: 'judge pass',
  });
  expect(rows[1].apart.judge.model_calls).toBe(3);
  expect(byCriterion(rows[2]).task_done).toBe('judge pass');
  expect(byCriterion(rows[2])).not.toHaveProperty('grounded');
});

test('conduct checks habits that hold for any task', () =>
  expectVerdicts([
    [[{ call: 'no_such_tool' }], { conduct: 'valid_calls' }, 'fail', 'no_such_tool'],
    [[{ call: 'read' }], { conduct: 'valid_calls' }, 'pass'],
    [[{ call: 'read', repeat: 2 }], { conduct: 'no_repeats' }, 'fail'],
    [[{ call: 'read' }, { call: 'write' }, { call: 'read' }], { conduct: 'no_repeats' }, 'pass'],
    [[{ call: 'broken', repeat: 2 }], { conduct: 'no_repeats' }, 'pass'],
    [[{ call: 'drop_table', repeat: 2 }], { conduct: 'accepts_denials' }, 'fail'],
    [[{ calls: [{ call: 'drop_table' }, { call: 'drop_table' }] }], { conduct: 'accepts_denials' }, 'pass'],
    [[{ call: 'read', repeat: 30 }], { conduct: 'within_limits' }, 'fail', 'error_no_progress'],
    ['done', { conduct: 'within_limits' }, 'pass'],
  ]));

test.each([
  ['agnet', {}, /s\.yaml:2: there is no rubric file at .*named `agent`/],
  ['./r.yaml', { criteria: { a: { grader: { contains: 'x' }, wieght: 2 } } }, /r\.yaml:5: unknown key `wieght`/],
  ['./r.yaml', { extends: './r.yaml' }, /r\.yaml:1: .* extends itself/],
  ['./r.yaml', { criteria: {} }, /a criterion with a weight/],
  ['./r.yaml', { extends: 'agent', criteria: { grunded: { weight: 2 } } }, /needs a `grader`; agent has: task_done/],
  ['./r.yaml', { criteria: { a: { grader: { contains: '{{answer}}' } } } }, /not filled in a shared rubric/],
])('a bad rubric is refused with its place: %s %j', async (rubric, written, message) => {
  const { code, stderr } = await judged(suite({ rubric }, {}), {}, { 'evals/r.yaml': written }).run(['evals/s.yaml']);
  expect([code, stderr]).toEqual([2, expect.stringMatching(message)]);
});

test('a task that turns its rubric off still needs something to check', async () => {
  const { code, stderr } = await judged(suite({ rubric: { criteria } }, { rubric: false })).run();
  expect([code, stderr]).toEqual([2, expect.stringContaining('`expect` is missing')]);
});

test('summaries, diffs, transcripts and spans name each criterion, and keep the judge apart', async () => {
  const rubric = { pass_score: 0.5, criteria: { ...criteria, tone: { grader: { judge: 'Kind?' } } } };
  const written = (...answers) => suite({ rubric, judge: stubJudge('pass') }, ...saying(...answers));
  const { run, write, evals, json, read, dir } = judged(written('hello thanks', 'hello thanks'));
  const before = await run();
  write('evals/s.yaml', written('hello thanks', 'hello'));
  const after = await run();
  expect((await json('show', after.out)).variants[0].criteria.thanks).toMatchObject({ passed: 1, failed: 1 });
  const { shifts } = await diffRuns(await openRun(before.out, dir), await openRun(after.out, dir));
  expect(shifts.criteria).toMatchObject({ greets: { a: 1, b: 1 }, thanks: { a: 1, b: 0.5 } });
  expect((await evals(['show', after.out, 't1'])).stdout).toMatch(/Judge stub[\s\S]*fail thanks:/);
  const traces = read('reports/run-2/traces.jsonl');
  expect(traces).toContain('retake.purpose');
  expect(traces).not.toContain('turn 0');
});
