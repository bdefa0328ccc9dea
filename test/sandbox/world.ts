import { spawnSync } from 'node:child_process';
import { mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { globSync } from 'tinyglobby';
import { project } from '../support/project.ts';
import { findProgram } from '../support/requires.ts';
import { observed } from '../tools/play.ts';

const OBSERVER = `export default ({ calls, outcome }) => ({
  verdict: 'pass',
  reason: JSON.stringify({ calls: calls.map(({ status, output }) => [status, output]), changed: outcome.files?.map(({ path }) => path) }),
});`;

export const observer = { code: '../observer.mjs' };
export const bash = (command) => ({ call: 'bash', args: { command } });
export const call = (name, args = {}) => ({ call: name, args });
export const allowing = (...names) => ({
  tools: Object.fromEntries(names.map((name) => [name, { decision: 'allow' }])),
});

export const hasSandbox = () =>
  findProgram('rg') &&
  (process.platform === 'darwin' ||
    (findProgram('socat') && spawnSync('bwrap', ['--unshare-all', '--ro-bind', '/', '/', 'true']).status === 0));

/** Process ids whose command line holds `text`. */
export const processesWith = (text) =>
  spawnSync('ps', ['-axww', '-o', 'pid=,args='], { encoding: 'utf8' })
    .stdout.split('\n')
    .filter((line) => line.includes(text));

/** A project with one suite and a temporary folder of its own. `tasks` need no id or prompt. */
export function world({ agent, tasks, files = {}, env = {} }) {
  const baseEnv = { ...env };
  const app = project({ 'observer.mjs': OBSERVER, ...files }, baseEnv);
  baseEnv.TMPDIR = app.path('tmp');
  mkdirSync(baseEnv.TMPDIR);
  const writeSuite = (list, extra = {}) =>
    app.write('evals/suite.yaml', {
      agent: {
        ...agent,
        limits: { max_consecutive_failures: 50, max_repeats: 50, max_turns: 50, ...agent.limits },
        ...extra,
      },
      tasks: list.map((task, index) => ({ id: `t${index + 1}`, prompt: 'Go.', expect: [observer], ...task })),
    });
  writeSuite(tasks);
  return {
    ...app,
    writeSuite,
    leftovers: () => readdirSync(app.path('tmp')),
    recordings: () => globSync('fixtures/cassettes/**/*.jsonl', { cwd: app.dir }).sort(),
    /** A PATH on which the sandbox's programs are not installed. */
    bareMachine() {
      mkdirSync(app.path('bare'));
      for (const name of ['bash', 'which']) symlinkSync(findProgram(name), app.path('bare', name));
      return { PATH: app.path('bare') };
    },
    /** Runs the suite, with what the observer saw of each trial. */
    async seen(args = [], extraEnv = {}) {
      const result = await app.run(args, extraEnv);
      if (result.code !== 0) throw new Error(result.output);
      return { ...result, trials: result.rows.map(observed), ...observed(result.rows[0]) };
    },
  };
}
