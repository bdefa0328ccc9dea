import { symlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import { project } from '../support/project.ts';

const LINKER = `
import { symlinkSync } from 'node:fs';
export default {
  description: 'Makes a link to the vault.',
  input: { type: 'object' },
  run: ({ path }, { workspace }) => (symlinkSync('vault', workspace + '/' + path), 'linked'),
};`;
const call = (name, args) => ({ call: name, args });
const CALLS = {
  'through-a-link': [call('read', { path: 'app/conf/pin.txt' })],
  'out-of-an-allowed-folder': [call('write', { path: 'app/spec/a.txt', content: 'gutted' })],
  'asks-for-the-real-file': [call('read', { path: 'app/spec/a.txt' })],
  'in-a-subfolder': [call('read', { path: 'app/.env' })],
  'a-new-link': [call('link', { path: 'new' }), call('read', { path: 'new/pin.txt' })],
  'in-one-reply': [{ calls: [call('link', { path: 'new' }), call('read', { path: 'new/pin.txt' })] }],
  'an-ignored-link': [call('link', { path: 'cache' }), call('read', { path: 'cache/pin.txt' })],
  search: [call('search', { pattern: 'word', path: '.' })],
  list: [call('list', { path: '.', recursive: true })],
};

function suite(denied) {
  const onPath = (path) => ({ arg: 'path', path });
  return {
    agent: {
      workspace: { from: '../fixture', ignore: ['cache'] },
      tools: { link: { module: '../link.mjs' } },
      policy: {
        tools: {
          '*': 'allow',
          write: { decision: 'allow', only: onPath('app/**') },
          read: { decision: 'ask', approver: 'owner', when: onPath('spec/**') },
        },
        deny: [
          { tool: '*', when: onPath(denied) },
          { tool: 'read', when: onPath('.env') },
        ],
      },
    },
    tasks: Object.entries(CALLS).map(([id, calls]) => ({
      id,
      prompt: 'Go.',
      script: [...calls, { say: 'Done.' }],
      expect: [{ equals: 'Done.' }],
    })),
  };
}

test('rules hold for the file that a built-in tool really reaches, live and on replay', async () => {
  const dir = project({
    'fixture/vault/pin.txt': 'hidden word',
    'fixture/spec/a.txt': 'guarded word',
    'fixture/app/.env': 'hidden word',
    'fixture/app/main.txt': 'open word',
    'link.mjs': LINKER,
    'evals/s.yaml': suite('vault'),
  });
  symlinkSync('../vault', dir.path('fixture/app/conf'));
  symlinkSync('../spec', dir.path('fixture/app/spec'));
  const lastCalls = ({ rows }) => Object.fromEntries(rows.map((row) => [row.task, row.tool_calls.at(-1)?.status]));

  const live = await dir.run(['--record']);
  expect(lastCalls(live), live.output).toEqual({
    ...Object.fromEntries(Object.keys(CALLS).map((id) => [id, 'denied'])),
    search: 'ok',
    list: 'ok',
  });
  const told = dir.read('reports/run-1/transcripts.jsonl');
  expect(told).toContain('app/main.txt:1:open word\\n[Permission denied for some files');
  expect(told).toContain('app/spec\\nspec/\\nspec/a.txt\\n[Permission denied for some files');
  expect(told).not.toMatch(/hidden word|guarded word/);

  const replayed = await dir.run();
  expect(lastCalls(replayed)).toEqual(lastCalls(live));
  expect(new Set(replayed.rows.map(({ source }) => source))).toEqual(new Set(['replay']));

  dir.write('evals/s.yaml', suite(['vault', 'main.txt']));
  const stricter = await dir.run();
  const drifted = stricter.rows.filter(({ status }) => status !== 'passed').map(({ task }) => task);
  expect([stricter.code, drifted.sort()]).toEqual([4, ['list', 'search']]);

  dir.write('evals/s.yaml', suite('elsewhere'));
  const looser = await dir.run(['--filter', 'an-ignored-link']);
  expect([looser.code, looser.output]).toEqual([4, expect.stringContaining('is now allowed')]);
});
