import { randomInt } from 'node:crypto';
import { existsSync } from 'node:fs';
import { createServer } from 'node:http';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { modelServer } from '../support/model-server.ts';
import { lacks } from '../support/requires.ts';
import { allowing, bash, call, hasSandbox, processesWith, world } from './world.ts';

const agent = { workspace: {}, sandbox: true, policy: allowing('bash', 'read') };
/** A sleep that no other test's process shares. */
const uniqueSleep = () => `sleep 9${randomInt(1e8, 1e9)}`;

async function listener() {
  const server = createServer((_, response) => response.end('pong'));
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => void server.close());
  return `127.0.0.1:${server.address().port}`;
}
const get = (host) =>
  bash(`node -e "fetch('http://${host}').then((r) => r.text()).then(console.log, () => console.log('closed'))"`);

describe.skipIf(lacks('the sandbox', hasSandbox()))('the sandbox', () => {
  test('runs a command in the workspace, and reports its output, exit code and changes', async () => {
    const script = [
      bash('pwd; echo two >/dev/stderr; echo three; mkdir empty; mkfifo pipe; echo hi > /retake/workspace/a; exit 3'),
      call('read', { path: 'a' }),
      call('read', { path: 'pipe' }),
    ];
    const app = world({ agent, tasks: [{ script }] });
    const { calls, changed } = await app.seen(['--record']);
    expect(calls).toEqual([
      ['failed', '/retake/workspace\ntwo\nthree\n[exit code 3]'],
      ['ok', 'hi\n'],
      ['failed', 'pipe is not a file.'],
    ]);
    expect(changed).toEqual(['a', 'empty/']);
    expect(app.read(app.recordings()[0])).not.toContain(app.dir);
    expect((await app.run(['--verify'])).code).toBe(0);
    expect(app.leftovers()).toEqual([]);
  });

  test('hides the home folder, the project, other trials and the environment, and keeps writes in', async () => {
    const files = { '.home/notes': 'private', 'answers.txt': 'private' };
    const app = world({ agent, tasks: [{}], files, env: { PLAIN_SETTING: 'private' } });
    const look = `cat ${app.path('.home/notes')} ${app.path('answers.txt')} ${app.path('tmp')}/*/workspace/theirs; env; touch ${app.path('made')} ../made`;
    app.writeSuite([
      { script: [bash('echo private > theirs; sleep 2')] },
      { script: [bash(`sleep 1; { ${look}; } 2>&1 | grep -c private`)] },
    ]);
    const { trials } = await app.seen();
    expect(trials[1].calls[0][1]).toMatch(/^0\n/);
    expect(existsSync(app.path('made'))).toBe(false);
  });

  test('has no network but for the hosts of each task', async () => {
    const [open, other] = [await listener(), await listener()];
    const tasks = [{ script: [get(open)] }, { agent: { sandbox: { hosts: [open] } }, script: [get(open), get(other)] }];
    const app = world({ agent, tasks });
    const { trials } = await app.seen();
    const outputs = trials.map(({ calls }) => calls.map(([, output]) => output.trim()));
    expect(outputs).toEqual([['closed'], ['pong', process.platform === 'linux' ? 'closed' : 'pong']]);
    expect([app.leftovers(), processesWith(app.dir)]).toEqual([[], []]);
  });

  test('a call that times out keeps its own changes, live, on replay and in a fork', async () => {
    const app = world({
      agent: { ...agent, limits: { tool_timeout_seconds: 2 } },
      files: {
        'observer.mjs': `export default ({ calls }) => ({ verdict: 'pass', reason: JSON.stringify(calls.map(({ files = [] }) => files.map(({ path }) => path))) });`,
      },
      tasks: [{ script: [bash(`touch early; ${uniqueSleep()}`), bash('cp early late')] }],
    });
    const { rows, out } = await app.run(['--record']);
    expect(rows[0].grades[0].reason).toContain('[["early"],["late"]]');
    expect((await app.run([], app.bareMachine())).rows).toEqual([{ ...rows[0], source: 'replay' }]);
    await app.evals(['fork', out, 't1', '--turn', '2', '--out', 'forked']);
    expect(app.read('forked/trials.jsonl')).toContain(JSON.stringify(rows[0].grades[0].reason));
  });

  test.runIf(process.platform === 'linux')('files that cannot be recorded spoil their own trial alone', async () => {
    const commands = [
      `touch $'a\\xff'`,
      'n=$(printf %0200d 1); for _ in {1..30}; do mkdir $n; cd $n; done',
      'ls | wc -l',
    ];
    // Large enough for one copy to serve all three.
    const files = Object.fromEntries(Array.from({ length: 300 }, (_, index) => [`fixture/${index}`, '']));
    const tasks = commands.map((command) => ({ script: [bash(command)] }));
    const app = world({ agent: { ...agent, workspace: '../fixture' }, files, tasks });
    const { rows } = await app.run(['--concurrency', '1']);
    expect(rows.map((row) => row.error?.message ?? row.grades[0].reason)).toEqual([
      expect.stringContaining('is not UTF-8'),
      expect.stringContaining('name too long'),
      expect.stringContaining('"300'),
    ]);
    expect(app.leftovers()).toEqual([]);
  });

  test('ends the whole tree at a timeout and after a command, and keeps what was written', async () => {
    const sleep = uniqueSleep();
    const script = [bash(`touch early; (nohup ${sleep} &); ${sleep}`), bash(`${sleep} & echo started`)];
    const { calls, changed } = await world({
      agent: { ...agent, limits: { tool_timeout_seconds: 2 } },
      tasks: [{ script }],
    }).seen();
    expect([calls[0][0], calls[1], changed]).toEqual(['timeout', ['ok', 'started\n'], ['early']]);
    expect(processesWith(sleep)).toEqual([]);
  });

  test.each(['SIGINT', 'SIGHUP'])('leaves no process or folder after %s', async (signal) => {
    const sleep = uniqueSleep();
    const app = world({ agent, tasks: [{ script: [bash(`${sleep} & wait`)] }] });
    const { child, done } = app.start(['run']);
    await vi.waitUntil(() => processesWith(sleep).some((line) => line.endsWith(sleep)), {
      timeout: 20_000,
      interval: 100,
    });
    child.kill(signal);
    expect((await done).code).toBe(130);
    expect([processesWith(sleep), app.leftovers()]).toEqual([[], []]);
  });

  test('keeps both ends of a flood of output, and refuses changes past the limit', async () => {
    const limits = { max_tool_output_chars: 20 };
    const app = world({ agent: { ...agent, limits }, tasks: [{ script: [bash('seq 3000000')] }] });
    expect((await app.seen()).calls[0][1]).toMatch(/^1\n2\n.*3000000\n$/s);
    app.writeSuite([{ script: [bash('head -c 40000000 /dev/zero > big')] }]);
    const { code, output } = await app.run();
    expect([code, output, app.leftovers()]).toEqual([3, expect.stringContaining('32 MB at big'), []]);
  });

  test('is not needed for a replay', async () => {
    const server = await modelServer([
      { calls: [{ name: 'bash', args: { command: 'echo hi > a' } }] },
      { say: 'Done.' },
    ]);
    const tasks = [{ expect: [{ command: 'grep hi a' }, { file: { path: 'a', equals: 'hi' } }] }];
    const app = world({ agent: { ...agent, model: 'openai-chat/m' }, tasks });
    const recorded = await app.run(['--record'], server.env);
    const replayed = await app.run([], app.bareMachine());
    expect([recorded.code, replayed.code, replayed.rows[0].grades]).toEqual([0, 0, recorded.rows[0].grades]);
  });
});

describe('without the sandbox', () => {
  test('a run that needs it is refused with the install command', async () => {
    const app = world({ agent, tasks: [{ script: [bash('true')] }] });
    const { code, output } = await app.run([], app.bareMachine());
    expect([code, output, app.leftovers()]).toEqual([2, expect.stringContaining('apt-get install bubblewrap'), []]);
  });

  test('a run that never reaches the shell goes ahead', async () => {
    const app = world({ agent, tasks: [{ script: [{ say: 'Hi.' }] }] });
    expect((await app.run([], app.bareMachine())).code).toBe(0);
  });

  test('commands run only when the suite says `unconfined`', async () => {
    const app = world({
      agent: { ...agent, sandbox: { unconfined: true, env: { A: 'b c' } } },
      tasks: [{ script: [bash('echo $A')] }],
    });
    expect((await app.seen()).calls).toEqual([['ok', 'b c\n']]);
  });
});
