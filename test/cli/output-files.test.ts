import { spawnSync } from 'node:child_process';
import { closeSync, existsSync, openSync } from 'node:fs';
import { expect, test } from 'vitest';
import { cliPath, project } from '../support/project.ts';
import { lacks } from '../support/requires.ts';

const suite = {
  'evals/a.yaml': { tasks: [{ id: 't', prompt: 'Go', script: [{ say: 'y' }], expect: [{ equals: 'y' }] }] },
};
const reporting = (...files) => files.flatMap((file) => ['--report', file]);

test("a report or a page never replaces a file of the user's, or one of another kind", async () => {
  const mine = {
    'package.json': '{\n  "name": "mine"\n}\n',
    'README.md': '## Retake: how we use it\n\nNotes.\n',
    'rows.csv': 'suite,task\n',
    'pom.xml': '<?xml version="1.0"?>\n<testsuites name="jest" />',
    'index.html': '<!doctype html>\n<title>Retake</title>',
  };
  const site = project({ ...suite, ...mine });
  await site.run();
  await site.evals(['baseline', '--out', 'base.json']);
  for (const [file, text] of Object.entries({ ...mine, 'base.json': site.read('base.json') })) {
    const { code, stderr } = await site.evals(
      file.endsWith('html') ? ['view', '--out', file] : ['run', ...reporting(file)],
    );
    expect([code, site.read(file)], file).toEqual([2, text]);
    expect(stderr).toContain('it exists, and is not a');
  }
});

test('empty files, and earlier reports and pages, are replaced', async () => {
  const site = project({ ...suite, 'a.md': '', 'a.html': '' });
  const all = reporting('a.md', 'a.xml', 'a.csv', 'a.json');
  for (const args of [
    ['run', ...all],
    ['show', 'latest', 't', ...all],
    ['diff', 'latest', 'latest', ...reporting('a.md', 'a.json')],
    ['run', ...all],
    ['view', '--out', 'a.html'],
    ['view', '--out', 'a.html'],
  ]) {
    const { code, output } = await site.evals(args);
    expect(code, output).toBe(0);
  }
});

test.skipIf(lacks('/dev/full', existsSync('/dev/full')))('a full standard output is one line and exit 3', () => {
  const site = project(suite);
  const full = openSync('/dev/full', 'w');
  for (const args of [['run', '--json', ...reporting('a.xml')], ['export'], ['check']]) {
    const options = { cwd: site.dir, env: {}, stdio: ['ignore', full, 'pipe'], encoding: 'utf8' };
    const { status, stderr } = spawnSync(process.execPath, [cliPath, ...args], options);
    expect([status, stderr]).toEqual([
      3,
      expect.stringMatching(/^(Running.*\n)?error: Cannot write to standard output: ENOSPC.*\n$/),
    ]);
  }
  closeSync(full);
  expect(site.read('a.xml')).toContain('</testsuites>');
});
