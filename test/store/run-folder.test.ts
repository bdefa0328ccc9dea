import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, rmSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { createRedactor } from '../../src/core/secrets/redact.ts';
import { gitCommit } from '../../src/store/git-commit.ts';
import { openRun } from '../../src/store/reader.ts';
import { createRun } from '../../src/store/writer.ts';
import { project } from '../support/project.ts';
import { collect, plan, record, row, startRun, storeRun } from './samples.ts';

const rowsOf = async (p) => collect((await openRun('run', p.dir)).rows());

test('a run opens as incomplete from the start, and as complete once finished', async () => {
  const p = project();
  const writer = startRun(p.dir, 1);
  expect(writer.dir).toBe(p.path('reports', writer.manifest.id));
  expect((await openRun(writer.manifest.id, p.dir)).manifest.complete).toBe(false);
  writer.add(record(row('a')), 0);
  expect(writer.finish()).toEqual({ ...(await openRun('latest', p.dir)).manifest, complete: true });
  expect(readdirSync(writer.dir).sort()).toEqual(['run.json', 'transcripts.jsonl', 'trials.jsonl']);
});

test('a run that lacks rows, or was halted, stays incomplete', () => {
  const p = project();
  expect(startRun(p.dir, 1).finish().complete).toBe(false);
  expect(startRun(p.dir, 0).finish({ kind: 'interrupted', message: 'Ctrl-C' }).complete).toBe(false);
});

test('a paid trial is on disk at once, and a free one and its spans soon after', async () => {
  const p = project();
  const writer = startRun(p.dir, 3, 'run');
  writer.add(record(row('paid', { source: 'live' })), 0);
  expect(p.read('run/trials.jsonl')).toContain('paid');
  expect(p.read('run/transcripts.jsonl')).toContain('About paid');
  writer.add(record(row('free')), 1);
  writer.addTrace('{"resourceSpans":[]}');
  await vi.waitFor(() => expect(p.read('run/traces.jsonl')).toBe('{"resourceSpans":[]}\n'), 30_000);
  expect(p.read('run/trials.jsonl')).toContain('free');
});

test('the files are the same whichever trial ends first, and read back as written', async () => {
  const p = project();
  const names = ['a', 'é😀', '"],"events":', 'line\nfeed', '\\', 'large', 'larger'];
  const records = names.map((name) => record(row(name), name.startsWith('large') ? '😀'.repeat(200_000) : name));
  const orders = [
    [...names.keys()],
    ...fc.sample(fc.shuffledSubarray([...names.keys()], { minLength: 7 }), { seed: 1, numRuns: 4 }),
  ];
  const files = orders.map((arrival, index) => {
    const writer = startRun(p.dir, names.length, `run${index}`);
    for (const order of arrival) writer.add(records[order], order);
    writer.finish();
    return p.read(`run${index}/trials.jsonl`) + p.read(`run${index}/transcripts.jsonl`);
  });
  expect(new Set(files).size).toBe(1);
  expect(await collect((await openRun('run3', p.dir)).records())).toEqual(
    records.map((written) => ({ ...written, startedAt: expect.any(Number) })),
  );
});

test('a reader finds the right transcript after the run has grown and been sorted', async () => {
  const p = project();
  const writer = startRun(p.dir, 2, 'run');
  writer.add(record(row('b', { source: 'live' })), 1);
  const run = await openRun('run', p.dir);
  expect((await run.events(row('b')))[0].text).toBe('About b');
  writer.add(record(row('a')), 0);
  writer.finish();
  expect((await run.events(row('b')))[0].text).toBe('About b');
  expect((await run.events(row('a')))[0].text).toBe('About a');
});

test('a folder that holds a run, or a file of the same name, is refused and left alone', () => {
  const p = project({ 'mine/traces.jsonl': 'precious', 'notes/todo.txt': 'keep', file: 'text' });
  startRun(p.dir, 1, 'notes');
  expect(p.read('notes/todo.txt')).toBe('keep');
  expect(() => startRun(p.dir, 1, 'notes')).toThrow('notes already holds a run');
  expect(() => startRun(p.dir, 1, 'mine')).toThrow('mine already holds traces.jsonl');
  expect(readdirSync(p.path('mine'))).toEqual(['traces.jsonl']);
  expect(() => startRun(p.dir, 1, 'file')).toThrow('Cannot create the run folder file');
});

test('secrets are kept out of the manifest', () => {
  const p = project();
  const manifest = { ...plan(1), selection: ['sk-made-up-123'] };
  const writer = createRun({ cwd: p.dir, out: 'run', manifest, redactor: createRedactor(['sk-made-up-123']) });
  writer.finish({ kind: 'provider', message: 'bad key sk-made-up-123' });
  expect(p.read('run/run.json')).toContain('bad key [redacted]');
  expect(p.read('run/run.json')).not.toContain('sk-made-up');
});

test('a failed write is a clear error, and leaves a run that opens', async () => {
  const p = project();
  const writer = startRun(p.dir, 2, 'run');
  writer.add(record(row('a', { source: 'live' })), 0);
  rmSync(p.path('run/transcripts.jsonl'));
  mkdirSync(p.path('run/transcripts.jsonl'));
  expect(() => writer.add(record(row('b', { source: 'live' })), 1)).toThrow(/Cannot write the run to run: E/);
  expect(() => writer.finish()).toThrow('Cannot write the run');
  expect((await openRun('run', p.dir)).manifest.complete).toBe(false);
  expect(await rowsOf(p)).toEqual([row('a', { source: 'live' })]);
});

test('files saved with a BOM, CRLF and no final line feed read the same', async () => {
  const p = project();
  storeRun(p.dir, [row('a'), row('b')]);
  const before = await collect((await openRun('run', p.dir)).records());
  for (const name of readdirSync(p.path('run'))) {
    p.write(`run/${name}`, `\ufeff${p.read(`run/${name}`).trimEnd().replaceAll('\n', '\r\n\r\n')}`);
  }
  expect(await collect((await openRun('run', p.dir)).records())).toEqual(before);
});

test.each([
  ['cut short in the middle', (line) => line.slice(0, 40), 'trials.jsonl:2: not valid JSON'],
  ['with an unknown status', (line) => line.replace('"passed"', '"pased"'), 'trials.jsonl:2: damaged row: `status`'],
  ['that is no object', () => 'null', 'trials.jsonl:2: damaged row'],
  ['that repeats a trial', (line) => line.replace('"b"', '"a"'), 'trials.jsonl:2: a second row for the trial'],
])('a row %s is an error with its line', async (_, damage, message) => {
  const p = project();
  storeRun(p.dir, [row('a'), row('b'), row('c')]);
  const lines = p.read('run/trials.jsonl').split('\n');
  p.write('run/trials.jsonl', lines.with(1, damage(lines[1])).join('\n'));
  await expect(rowsOf(p)).rejects.toThrow(message);
});

test('a damaged or missing transcript is an error, and the others still read', async () => {
  const p = project();
  storeRun(p.dir, [row('a'), row('b'), row('c')]);
  const [a, b, c] = p.read('run/transcripts.jsonl').split('\n');
  p.write('run/transcripts.jsonl', [a.replace('"text"', '"txt"'), b, c.slice(0, -9)].join('\n'));
  const run = await openRun('run', p.dir);
  await expect(run.events(row('a'))).rejects.toThrow('transcripts.jsonl:1: damaged transcript: `events[0].text`');
  await expect(run.events(row('c'))).rejects.toThrow('transcripts.jsonl:3: damaged transcript');
  await expect(run.events(row('d'))).rejects.toThrow('has no transcript of the trial');
  expect(await run.events(row('b'))).toEqual(record(row('b')).events);
});

test('the commit is found from a subfolder, with packed refs, in a worktree and when detached', () => {
  const p = project({ 'repo/sub/file': '' });
  const git = (...args) =>
    execFileSync('git', ['-c', 'user.name=Test', '-c', 'user.email=test@example.com', ...args], {
      ...{ cwd: p.path('repo'), env: { PATH: process.env.PATH }, encoding: 'utf8', stdio: 'pipe' },
    }).trim();
  git('init');
  expect(gitCommit(p.path('repo'))).toBeNull();
  git('commit', '--allow-empty', '-m', 'First');
  const commit = git('rev-parse', 'HEAD');
  expect(gitCommit(p.path('repo/sub'))).toBe(commit);
  git('worktree', 'add', '../linked');
  git('pack-refs', '--all');
  expect([gitCommit(p.path('repo')), gitCommit(p.path('linked'))]).toEqual([commit, commit]);
  git('checkout', '--detach');
  expect(gitCommit(p.path('repo'))).toBe(commit);
});
