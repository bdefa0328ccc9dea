import { row, startRun } from '../store/samples.ts';

const usage = { input: 1200, output: 80, cache_read: 0, cache_write: 0 };

export const reply = (turn, atMs, text, changes = {}) => ({
  ...{ type: 'model_call', turn, atMs, durationMs: 400, model: 'stub', finish: 'done', usage, costUsd: 0.002 },
  message: { role: 'assistant', text, calls: [] },
  ...changes,
});

export const call = (turn, atMs, name, changes = {}) => ({
  ...{ type: 'tool_call', turn, atMs, durationMs: 100, callId: name, name, args: {}, status: 'ok', output: 'done' },
  ...changes,
});

const edit = {
  path: 'src/tax.js',
  before: { text: 'one\nrate = 0.1\nthree\n' },
  after: { text: 'one\nrate = 0.2\nthree\n' },
};
const logo = { path: 'logo.png', before: null, after: { base64: 'AAEC' } };
const scout = { agent: 'scout-1' };

/** One of every kind of event. */
export const EVERY_EVENT = [
  {
    type: 'agent_start',
    atMs: 0,
    name: 'shop',
    model: 'stub',
    system: 'Be careful.',
    tools: [{ name: 'edit', description: 'Edits.', input: {} }],
  },
  { type: 'user_message', atMs: 0, text: 'Fix the tax rate.' },
  { type: 'harness', atMs: 0, part: 'memory', action: 'recall', message: 'Recalled two notes', data: { notes: 2 } },
  reply(1, 0, '', {
    message: { role: 'assistant', text: 'I will ask the scout.', reasoning: 'It may be in src.', calls: [] },
  }),
  { type: 'agent_start', atMs: 400, name: 'scout', model: 'stub', tools: [], callId: 'delegate', ...scout },
  { type: 'user_message', atMs: 400, text: 'Find the rate.', ...scout },
  reply(1, 400, 'It is in src/tax.js.', scout),
  { type: 'agent_stop', atMs: 800, stop: 'success', answer: 'It is in src/tax.js.', ...scout },
  call(1, 400, 'delegate', { durationMs: 400, args: { task: 'Find the rate.' } }),
  reply(1, 800, 'The rate is in src/tax.js.', { purpose: 'compaction' }),
  {
    type: 'compact_boundary',
    atMs: 1200,
    strategy: 'summary',
    summary: 'The rate is in src/tax.js.',
    tokensBefore: 9000,
    tokensAfter: 300,
  },
  reply(2, 1200, 'Editing.'),
  call(2, 1600, 'edit', {
    files: [edit],
    gate: { decision: 'ask', rule: 'tools.edit', approver: 'owner', approval: { approved: true, by: 'ada' } },
  }),
  call(2, 1700, 'deploy', {
    status: 'denied',
    durationMs: 0,
    output: 'Denied.',
    gate: { decision: 'deny', rule: 'default' },
  }),
  { type: 'warning', atMs: 1700, message: 'The server cut the prompt.' },
  {
    type: 'model_failure',
    atMs: 1700,
    durationMs: 300,
    turn: 3,
    model: 'stub',
    failure: { kind: 'timeout', message: 'No reply in time.' },
  },
  { type: 'agent_stop', atMs: 2000, stop: 'error_timeout', detail: 'The limit is 2 s.', answer: null },
  { type: 'outcome', atMs: 2000, outcome: { state: { deployed: false }, files: [logo, edit] } },
  reply(0, 2000, '{"reason":"It was never checked.","verdict":"fail"}', { purpose: 'judge' }),
];

export function storeTrial(cwd, out, events, changes = {}) {
  const writer = startRun(cwd, 1, out);
  writer.add({ row: row('tax', changes), events, startedAt: 0 }, 0);
  writer.finish();
}
