import { project } from '../support/project.ts';

/** Rows hold neither outputs nor state, so a grader carries them out in its reason. */
const OBSERVER = `export default ({ calls, outcome }) => ({
  verdict: 'pass',
  reason: JSON.stringify({ calls: calls.map((call) => [call.status, call.output]), state: outcome.state }),
});`;

/** Runs one stub task with these tools. Each trial's `calls` are pairs of status and output. */
export async function play({ files = {}, tools, script, limits = {}, args = [], env = {} }) {
  const suite = {
    name: 'tools',
    agent: { tools, limits: { max_consecutive_failures: 20, max_repeats: 20, ...limits } },
    tasks: [{ id: 'task', prompt: 'Go.', script, expect: [{ code: '../observer.mjs' }] }],
  };
  const app = project({ 'evals/suite.yaml': suite, 'observer.mjs': OBSERVER, ...files });
  const result = await app.run(args, env);
  const trials = result.rows.map((row) => (row.status === 'passed' ? observed(row) : row));
  return { ...result, app, trials, calls: trials[0]?.calls, state: trials[0]?.state };
}

export const calling = (...names) => names.map((call) => ({ call }));

/** The JSON that a row's code grader gave as its reason. */
export function observed(row) {
  const { reason } = row.grades.find(({ grader }) => grader === 'code');
  return JSON.parse(reason.slice(reason.search(/[[{]/)));
}
