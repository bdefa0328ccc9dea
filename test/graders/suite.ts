import { expect } from 'vitest';
import { project } from '../support/project.ts';

const agent = {
  model: 'stub',
  policy: {
    version: 1,
    default: 'deny',
    limits: { max_turns: 20, max_cost_usd: 2, tool_timeout_seconds: 30, max_tool_output_chars: 4000 },
    tools: { read: { decision: 'allow' }, write: { decision: 'allow' }, broken: { decision: 'allow' } },
  },
  tools: {
    read: { returns: 'text' },
    write: { returns: 'done' },
    broken: { fail: 'down' },
    drop_table: { returns: 'gone' },
  },
};

/** Runs the tasks as one suite and gives their rows in order. */
export async function runTasks(tasks, files = {}) {
  const suite = { name: 's', agent, tasks: tasks.map((task, index) => ({ id: `t${index}`, prompt: 'Go.', ...task })) };
  const { rows, output } = await project({ 'evals/s.yaml': suite, ...files }).run();
  expect(rows, output).toHaveLength(tasks.length);
  return tasks.map((_, index) => rows.find((row) => row.task === `t${index}`));
}

const NEGATED = { pass: 'fail', fail: 'pass', unknown: 'unknown', error: 'error' };

/**
 * Each case is [trial, grader, verdict, part of the reason]; a trial is an answer, a script or a task.
 * The verdict is a pair where the one under `not` is not its opposite.
 * Every case is also run under `not`, but for the bare list that `not` refuses.
 */
export async function expectVerdicts(cases, files = {}) {
  const tasks = cases.map(([trial, grader]) => ({
    ...(typeof trial === 'string' ? { script: [{ say: trial }] } : Array.isArray(trial) ? { script: trial } : trial),
    expect: Array.isArray(grader.contains) ? [grader] : [grader, { not: grader }],
  }));
  const rows = await runTasks(tasks, files);
  cases.forEach(([trial, grader, verdicts, reason = ''], index) => {
    const [verdict, underNot = NEGATED[verdict]] = [verdicts].flat();
    const [plain, negated] = rows[index].grades;
    const label = `${JSON.stringify(grader)} on ${JSON.stringify(trial).slice(0, 200)}: ${plain?.reason}`;
    expect
      .soft({ ...plain, turn: undefined, cause: undefined }, label)
      .toEqual({ grader: Object.keys(grader)[0], verdict, reason: expect.stringContaining(reason) });
    if (tasks[index].expect.length === 2)
      expect.soft(negated, label).toMatchObject({ grader: 'not', verdict: underNot });
  });
  return rows;
}
