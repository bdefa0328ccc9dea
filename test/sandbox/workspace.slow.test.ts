import { chmodSync, existsSync, lstatSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { createPathMask } from '../../src/core/secrets/path-mask.ts';
import { createWorkspaces } from '../../src/sandbox/workspace/workspaces.ts';
import { project, readJsonl } from '../support/project.ts';
import { call, world } from './world.ts';

const agent = { workspace: '../fixture' };
const write = (path, content = 'x') => call('write', { path, content });
const edit = (path, old_text, new_text, more = {}) => call('edit', { path, old_text, new_text, ...more });

describe('the file tools', () => {
  test('read, write, edit, list and search a fresh copy in each trial', async () => {
    const script = [
      call('read', { path: 'src/a.js' }),
      edit('src/a.js', 'one', '$& two'),
      write('docs/new.md', 'two\n'),
      call('list', { recursive: true }),
      call('search', { pattern: 'TWO', ignore_case: true }),
      call('search', { pattern: 'two', glob: '*.md' }),
    ];
    const app = world({ agent, tasks: [{ script, trials: 2 }], files: { 'fixture/src/a.js': 'one\n' } });
    const { trials } = await app.seen(['--concurrency', '1']);
    expect(trials[0].calls.map(([, output]) => output)).toEqual([
      'one\n',
      'Made 1 replacement in src/a.js.',
      'Wrote docs/new.md.',
      'docs/\ndocs/new.md\nsrc/\nsrc/a.js',
      'docs/new.md:1:two\nsrc/a.js:1:$& two',
      'docs/new.md:1:two',
    ]);
    expect(trials[0].changed).toEqual(['docs/new.md', 'src/a.js']);
    expect(trials[1]).toEqual(trials[0]);
    expect(app.read('fixture/src/a.js')).toBe('one\n');
    expect(app.leftovers()).toEqual([]);
  });

  test('cannot leave by `..`, an absolute path or a link', async () => {
    const app = world({ agent, tasks: [{}], files: { 'fixture/in.txt': 'inside', 'outside/secret.txt': 'private' } });
    symlinkSync(app.path('outside'), app.path('fixture/out'));
    symlinkSync(app.path('outside/new.txt'), app.path('fixture/dangling'));
    symlinkSync('../home', app.path('fixture/up'));
    symlinkSync('in.txt', app.path('fixture/alias'));
    const script = [
      call('read', { path: app.path('outside/secret.txt') }),
      call('read', { path: 'out/secret.txt' }),
      call('list', { path: '..' }),
      call('search', { pattern: '.', path: 'out' }),
      write('a/../../b'),
      write('dangling'),
      write('up/x'),
      call('search', { pattern: 'private' }),
      call('read', { path: 'a/../alias' }),
    ];
    app.writeSuite([{ script }]);
    const { calls, changed } = await app.seen();
    expect(calls.slice(0, -2)).toEqual(Array(7).fill(['failed', expect.stringContaining('outside the workspace')]));
    expect(calls.slice(-2)).toEqual([
      ['ok', 'No matches.'],
      ['ok', 'inside'],
    ]);
    expect([changed, readdirSync(app.path('outside'))]).toEqual([[], ['secret.txt']]);
  });

  test('say what is wrong with a call, and name no path of the machine', async () => {
    const script = [
      call('read', { path: 'nope' }),
      call('read', { path: 'a.bin' }),
      write('a.txt/b'),
      edit('a.txt', 'a', 'b'),
      edit('a.txt', 'z', 'b'),
      call('search', { pattern: '(' }),
      call('search', { pattern: '^(a+)+$' }),
      call('list', { path: 'nope' }),
    ];
    const files = { 'fixture/a.txt': `${'a'.repeat(60)}!`, 'fixture/a.bin': Buffer.from([255, 0]) };
    const { calls } = await world({ agent, tasks: [{ script }], files }).seen();
    const reasons = [
      /no file nope/,
      /not UTF-8/,
      /^a.txt\/b: not a dir/,
      /60 times/,
      /not in the file/,
      /Invalid reg/,
      /limit/,
      /^nope: no such/,
    ];
    expect(calls).toEqual(reasons.map((reason) => ['failed', expect.stringMatching(reason)]));
  });

  test('edit a file with a BOM and CRLF as a clean one, and leave both in place', async () => {
    const script = [edit('a.txt', 'one\ntwo', '1\n2'), call('read', { path: 'a.txt', limit: 2 })];
    const app = world({ agent, tasks: [{ script }], files: { 'fixture/a.txt': '\uFEFFone\r\ntwo\r\nthree\r\n' } });
    const { calls } = await app.seen(['--record']);
    expect(calls[1][1]).toBe('1\n2\n[Lines 1 to 2 of 3. Go on with offset 3.]');
    const outcome = readJsonl(app.path(app.recordings()[0])).find(({ step }) => step === 'outcome');
    expect(outcome.output.files[0].after).toEqual({ text: '\uFEFF1\r\n2\r\nthree\r\n' });
  });

  test('work on inline files, and leave a tag that looks like a stand-in alone', async () => {
    const script = [
      write('pom.xml', '<project>\n</project>'),
      edit('pom.xml', '<project>', '<project >'),
      call('search', { pattern: 'project|hi' }),
    ];
    const { calls, changed } = await world({
      agent: { workspace: { files: { './a/b.txt': 'hi' } } },
      tasks: [{ script }],
    }).seen();
    expect([calls[2][1], changed]).toEqual(['a/b.txt:1:hi\npom.xml:1:<project >\npom.xml:2:</project>', ['pom.xml']]);
  });
});

describe('a recorded workspace', () => {
  const recorded = async (workspace = '../fixture') => {
    const tasks = [{ script: [write('b.txt')], expect: [{ file: 'a.txt' }, { file: 'b.txt' }] }];
    const app = world({ agent: { workspace }, tasks, files: { 'fixture/a.txt': 'one' } });
    expect((await app.run(['--record'])).code).toBe(0);
    return app;
  };

  test('replays and is graded with nowhere to copy to', async () => {
    const app = await recorded();
    const { code, rows } = await app.run([], { TMPDIR: app.path('missing') });
    expect([code, rows[0].source]).toEqual([0, 'replay']);
  });

  test('drifts when the fixture changes, and names the file', async () => {
    const app = await recorded();
    app.write('fixture/a.txt', 'two');
    const { code, output } = await app.run();
    expect([code, output]).toEqual([4, expect.stringContaining('fixture.a.txt')]);
  });

  test('does not drift for ignored files', async () => {
    const app = await recorded({ from: '../fixture', ignore: ['node_modules', '*.log'] });
    for (const path of ['a/node_modules/x/i.js', 'run.log', '.DS_Store']) app.write(`fixture/${path}`, 'x');
    expect((await app.run()).code).toBe(0);
  });
});

test("a module gets the workspace and a stable key, and its changes are the call's", async () => {
  const module = `import { writeFileSync } from 'node:fs';
    export default { run(_, { workspace, idempotencyKey }) { writeFileSync(workspace + '/at', workspace); return idempotencyKey; } };`;
  const app = world({
    agent: { workspace: {}, tools: { note: { module: '../note.mjs' } } },
    tasks: [{ script: [call('note'), call('note')], trials: 2 }],
    files: { 'note.mjs': module },
  });
  const { trials } = await app.seen(['--record']);
  expect(trials[0].calls[0]).toEqual(trials[0].calls[1]);
  expect(trials[0].calls[0]).not.toEqual(trials[1].calls[0]);
  const steps = readJsonl(app.path(app.recordings()[0])).filter(({ step }) => step === 'tool');
  const change = { path: 'at', before: null, after: { text: '/retake/workspace' } };
  expect(steps.map(({ output }) => output.files)).toEqual([[change], undefined]);
});

test.each([
  [{ workspace: '../nowhere' }, {}, 'there is no folder at nowhere'],
  [{ workspace: { files: { '../a': '' } } }, {}, 'inside the workspace'],
  [{ workspace: {}, tools: { read: { returns: 'x' } } }, {}, 'built-in tool'],
  [{}, { expect: [{ file: 'a' }] }, 'need agent.workspace'],
])('refuses %j before anything runs', async (bad, task, message) => {
  const app = world({ agent: bad, tasks: [task] });
  const { code, output } = await app.run();
  expect([code, output, app.leftovers()]).toEqual([2, expect.stringContaining(message), []]);
});

describe('rebuilding', () => {
  async function rebuilder(files) {
    const app = project({ 'tmp/.keep': '', 'outside/keep.txt': 'kept', ...files });
    const workspaces = createWorkspaces({ cwd: app.dir, env: { TMPDIR: app.path('tmp') }, mask: createPathMask({}) });
    onTestFinished(workspaces.close);
    const fixture = await workspaces.fixture({ from: app.path('fixture') });
    return { app, create: (changes = []) => workspaces.create(fixture, changes) };
  }
  const becomes = (path, after) => ({ path, before: null, after });

  test('never writes or removes outside the workspace, whatever the changes say', async () => {
    const { app, create } = await rebuilder({ 'fixture/a': '' });
    for (const path of ['../x', app.path('outside/x'), 'a/../../x', '.']) {
      await expect(create([becomes(path, { text: '' })]).open()).rejects.toThrow('outside the workspace');
    }
    const link = (name) => becomes(name, { link: app.path('outside') });
    const workspace = create([
      link('l'),
      becomes('l/keep.txt', null),
      becomes('l/', null),
      becomes('l/new.txt', { text: 'x' }),
      becomes('f', { link: app.path('outside/keep.txt') }),
      becomes('f', { text: 'x' }),
    ]);
    await workspace.open();
    await workspace.close();
    expect([readdirSync(app.path('outside')), app.read('outside/keep.txt')]).toEqual([['keep.txt'], 'kept']);
    expect(readdirSync(app.path('tmp'))).toEqual(['.keep']);
  });

  test("gives the same outcome again from an outcome's changes", async () => {
    const { create } = await rebuilder({
      'fixture/gone/a': '1',
      'fixture/emptied/a': '1',
      'fixture/d/a': '1',
      'fixture/f': '1',
    });
    const first = create([
      becomes('gone/', null),
      becomes('emptied/a', null),
      becomes('d', { base64: '/wA=', executable: true }),
      becomes('f/inner', { link: '../d' }),
      becomes('new/empty/', { text: '' }),
    ]);
    const outcome = await first.outcome();
    const second = create(outcome.files);
    expect(outcome.files.map(({ path }) => path).join(' ')).toBe(
      'd d/ d/a emptied/a f f/inner gone/ gone/a new/empty/',
    );
    expect(await second.outcome()).toEqual(outcome);
    await Promise.all([first.close(), second.close()]);
  });

  test('a big copy that is used again keeps nothing of its last trial', async () => {
    const { create } = await rebuilder(
      Object.fromEntries(Array.from({ length: 400 }, (_, n) => [`fixture/m/${n}`, 'old'])),
    );
    const first = create([
      becomes('m/1', { text: 'new' }),
      becomes('m/2', null),
      becomes('__pycache__/x', { text: '' }),
    ]);
    const before = await first.open();
    chmodSync(join(before.workspace, 'm/3'), 0o600);
    const folderId = lstatSync(before.workspace).ino;
    await first.close();
    const second = create();
    const { workspace } = await second.open();
    expect([lstatSync(workspace).ino, existsSync(before.home)]).toEqual([folderId, false]);
    expect(readdirSync(workspace)).toEqual(['m']);
    expect(['m/1', 'm/2'].map((path) => readFileSync(join(workspace, path), 'utf8'))).toEqual(['old', 'old']);
    expect(lstatSync(join(workspace, 'm/3')).mode).toBe(lstatSync(join(workspace, 'm/4')).mode);
    await second.close();
  });
});
