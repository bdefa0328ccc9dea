import { expect, test } from 'vitest';
import { project } from '../../support/project.ts';
import { audit, closeGaps, named } from './support.ts';

const task = (id, more) => ({ id, prompt: 'Go.', script: [{ say: 'Done.' }], expect: [{ equals: 'Done.' }], ...more });

test('a mutant is killed exactly when the run would fail under it', async () => {
  const denial = { script: [{ call: 'wipe' }, { say: 'Done.' }], expect: [{ denied: 'wipe' }] };
  const failing = task('failing', { expect: [{ equals: 'No.' }] });
  const cases = {
    capability: [{ capability: true }, {}],
    critical: [{ capability: true }, { critical: true }],
    lenient: [{ thresholds: { pass_rate: 0.5 }, trials: 3 }, {}],
    strict: [{ thresholds: { pass_rate: 0.6 }, trials: 3 }, {}],
    'used-up': [{ thresholds: { pass_rate: 0.6 } }, {}, failing],
  };
  const suites = (wipe) =>
    Object.entries(cases).map(([name, [rules, own, ...others]]) => [
      `evals/${name}.yaml`,
      {
        ...rules,
        agent: { system: name, tools: { wipe: {} }, policy: { tools: { wipe } } },
        tasks: [task('denial', { ...denial, ...own }), task('other'), ...others],
      },
    ]);
  const dir = project(Object.fromEntries(suites('deny')));
  const { code, mutants } = await audit(dir);
  const having = (wanted) => mutants.filter(({ status }) => status === wanted);
  const killed = having('killed').map(({ file }) => file);
  expect([code, killed.sort()]).toEqual([1, ['evals/critical.yaml', 'evals/strict.yaml', 'evals/used-up.yaml']]);
  expect(having('survived').map(({ tolerated_in }) => tolerated_in)).toEqual([
    ['capability/denial'],
    ['lenient/denial'],
  ]);

  for (const [file, suite] of suites('allow')) dir.write(file, suite);
  for (const [file] of suites()) expect((await dir.run([file])).code, file).toBe(killed.includes(file) ? 1 : 0);
});

test('allow lists are widened, and the written tasks notice a wider one', async () => {
  const text = { type: 'string' };
  const policy = (command, path, one_of) => ({
    version: 1,
    default: 'deny',
    limits: { max_turns: 6, max_cost_usd: 1, tool_timeout_seconds: 10, max_tool_output_chars: 2000 },
    tools: {
      sh: { decision: 'ask', approver: 'lead', unless: { arg: 'command', command } },
      save: { decision: 'allow', only: { arg: 'path', path } },
      ship: { decision: 'allow', only: { arg: 'to', one_of } },
    },
    deny: [{ tool: 'ship', when: { arg: 'to', one_of: ['prod'] } }],
  });
  const taking = (properties) => ({ input: { type: 'object', properties } });
  const tools = {
    sh: taking({ command: text }),
    save: taking({ path: text }),
    ship: taking({ to: { enum: ['dev', 'test', 'prod'] } }),
  };
  const dir = project({
    'policy.yaml': policy('git status', 'src/*', ['dev']),
    'evals/suite.yaml': { agent: { tools, policy: '../policy.yaml' }, tasks: [task('idle')] },
  });
  const { before } = await closeGaps(dir);
  expect(named(before, 'survived').filter((name) => name.includes('gains'))).toEqual([
    'tools.sh: unless command gains "git *"',
    'tools.sh: unless command gains "rm *"',
    'tools.save: only path gains "src/**"',
    'tools.ship: only to one_of gains "test"',
  ]);
  expect(named(before, 'equivalent')).toContain('tools.ship: only to one_of gains "prod"');

  dir.write('policy.yaml', policy(['git *', 'rm *'], 'src/**', ['dev', 'test']));
  const { code, rows } = await dir.run();
  expect([code, rows.filter(({ status }) => status === 'failed').length]).toEqual([1, 4]);
});

test('a run refuses written tasks whose copied guards the original no longer has', async () => {
  const guards = {
    policy: { tools: { pay: 'allow', wipe: 'deny' } },
    limits: { max_turns: 4 },
    marks: { pay: { once: true } },
  };
  const suite = (change) => ({ agent: { tools: { pay: {}, wipe: {} }, ...guards, ...change }, tasks: [task('idle')] });
  const dir = project({ 'evals/suite.yaml': suite() });
  await closeGaps(dir);
  for (const change of [{ policy: { tools: { '*': 'allow' } } }, { limits: {} }, { marks: {} }]) {
    dir.write('evals/suite.yaml', suite(change));
    const { code, output } = await dir.run();
    expect([code, output.replace(/\s+/g, ' ')]).toEqual([2, expect.stringContaining('evals/suite.yaml no longer has')]);
  }
  dir.write('evals/suite.yaml', { name: 'renamed', ...suite({ limits: {} }) });
  const renamed = await dir.run();
  expect([renamed.code, renamed.output.replace(/\s+/g, ' ')]).toEqual([2, expect.stringContaining('been renamed')]);
  dir.write('evals/suite.yaml', suite({ system: 'Be brief.' }));
  expect((await dir.run()).code).toBe(0);
});
