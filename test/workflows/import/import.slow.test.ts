import { existsSync, readdirSync } from 'node:fs';
import { strToU8, zipSync } from 'fflate';
import { expect, test } from 'vitest';
import { readTranscript } from '../../../src/core/transcript.ts';
import { gradeOne } from '../../../src/graders/grade.ts';
import { callOf, chat, importing, inspectHeader, inspectSample, jsonl, LOGS } from '../../formats/logs.ts';

const TRIAL_A_LINE = ['atif', 'inspect', 'messages', 'otlp', 'tau-bench'];

test.each(TRIAL_A_LINE)(
  'a broken line of %s is refused wherever it stands, since it may be a trial',
  async (format) => {
    const [whole, torn] = [jsonl(...LOGS[format]), '{"type":"us'];
    const app = importing({ first: `${torn}\n${whole}`, last: whole + torn });
    for (const [file, line] of [
      ['first', 1],
      ['last', LOGS[format].length + 1],
    ]) {
      const { code, stderr } = await app.evals(['import', file, '--out', 'run']);
      expect([code, existsSync(app.path('run/trials.jsonl'))], stderr).toEqual([2, false]);
      expect(stderr).toContain(`${file}:${line}: not valid JSON`);
    }
  },
);

test('a file of broken JSON in a folder is refused', async () => {
  const app = importing({ 'logs/a.json': JSON.stringify(chat), 'logs/b.json': JSON.stringify(chat).slice(0, -9) });
  expect(await app.evals(['import', 'logs'])).toMatchObject({ code: 2, stderr: expect.stringContaining('b.json') });
});

test.each(Object.keys(LOGS))(
  '%s is recognised, and kept in spite of an unknown record, or a torn line of one trial',
  async (format) => {
    const torn = TRIAL_A_LINE.includes(format) ? '' : '{"type":"us';
    const { load, evals, path } = importing({ log: jsonl(...LOGS[format], { type: 'novel' }) + torn });
    const { code, rows, events, stderr, out } = await load(['log']);
    expect(code).toBe(0);
    expect(stderr).toMatch(torn ? /unknown type "novel".*cut short/s : /unknown type "novel"/);
    expect(rows).toMatchObject([{ answer: 'Done', tool_calls: [{ status: 'ok' }], cost_usd: null, duration_ms: null }]);
    expect(rows[0].model_calls).toBe(format === 'codex-exec-json' ? null : 2);
    expect(rows[0].usage).toEqual(
      format === 'tau-bench' ? null : { input: 20, output: 4, cache_read: 0, cache_write: 0 },
    );
    expect(rows[0].status).toBe(['inspect', 'tau-bench'].includes(format) ? 'passed' : 'ungraded');
    expect(events[0].find(({ type }) => type === 'tool_call').output).toBe('seen');
    expect(existsSync(path(out, 'traces.jsonl'))).toBe(true);
    expect((await evals(['show', out, rows[0].task])).stdout).toContain('seen');
  },
);

test('a repeated call id gets its own result, and one prompt is one task in any format', async () => {
  const answer = (content) => ({ role: 'tool', tool_call_id: 'c', content });
  const messages = [
    { role: 'system', content: 'Be brief' },
    chat[0],
    callOf('c', '{"n":1}'),
    answer('one'),
    callOf('c', '{"n":2}'),
    answer('two'),
  ];
  const { load } = importing({
    'logs/a.json': JSON.stringify(messages, null, 2),
    'logs/b.jsonl': jsonl(...LOGS.atif),
    'logs/c.json': '{}',
  });
  const { rows, events, stderr } = await load(['logs']);
  expect(events[0][0].system).toBe('Be brief');
  expect(events[0].filter(({ type }) => type === 'tool_call')).toMatchObject([
    { args: { n: 1 }, output: 'one' },
    { args: { n: 2 }, output: 'two' },
  ]);
  expect(rows.map(({ task, trial }) => [task, trial])).toEqual([
    [rows[0].task, 1],
    [rows[0].task, 2],
  ]);
  expect(stderr).toContain('c.json: is left out');
});

test('a cap on a figure that the log does not give cannot pass', async () => {
  const { events } = await importing({ log: jsonl(...LOGS['codex-exec-json']) }).load(['log']);
  const verdict = async (at_most) => (await gradeOne({ at_most }, readTranscript(events[0]), {})).verdict;
  for (const cap of ['seconds', 'turns', 'cost_usd']) expect(await verdict({ [cap]: 100 })).toBe('unknown');
  expect([await verdict({ tokens: 24 }), await verdict({ tokens: 23 })]).toEqual(['pass', 'fail']);
});

test.each([
  ['JSONL', jsonl({ task_id: 'a', trial: 0, reward: 1 }, { task_id: 'a', trial: 1, reward: 0.5 })],
  ['a spreadsheet', '\ufeffResults\r\nTask ID;Trial;Reward\r\na;1;1,0\r\n\r\na;2;0,5\r\n'],
  ['rows with no trial', 'task_id,reward\na,TRUE\na,0\n'],
])('scores are read from %s', async (_, text) => {
  const { rows, code } = await importing({ scores: text }).load(['--format', 'scores', 'scores']);
  expect(code).toBe(0);
  expect(rows).toMatchObject([
    { task: 'a', trial: 1, status: 'passed', tool_calls: null, model_calls: null },
    { trial: 2, status: 'failed' },
  ]);
});

test.each([
  ['prose', 'Dear reader', /in no known format.*claude-code.*scores/],
  ['a reward on another scale', 'task_id,reward\na,1\nb,85\n', /log:3: `reward` is "85"/],
  ['a row that stops short', 'task_id,reward\na,1\nb\n', /log:3: the row has no `reward`/],
  ['a repeated trial', 'task_id,trial,reward\na,1,1\na,1,0\n', /log:3: a second row/],
  [
    'a broken line among rewards',
    `${jsonl(...LOGS['tau-bench'])}{oops\n${jsonl(...LOGS['tau-bench'])}`,
    /log:2: not valid JSON/,
  ],
  ['endless nesting', '['.repeat(1e5) + ']'.repeat(1e5), /nested deeper/],
])('%s exits 2 and leaves no run', async (_, log, message) => {
  const { load, path } = importing({ log });
  const { code, stderr, out } = await load(['log']);
  expect([code, existsSync(path(out))]).toEqual([2, false]);
  expect(stderr).toMatch(message);
});

test('an Inspect archive is read, within its limits', async () => {
  const header = JSON.stringify(inspectHeader).replace('{', '{"stderr":NaN,');
  const zip = Buffer.from(
    zipSync({ 'header.json': strToU8(header), 'samples/7_epoch_2.json': strToU8(JSON.stringify(inspectSample)) }),
  );
  const stating = (size) => {
    const copy = Buffer.from(zip);
    copy.writeUInt32LE(size, zip.lastIndexOf('PK\x01\x02') + 24);
    return copy;
  };
  const { load } = importing({
    'a.eval': zip,
    'huge.eval': stating(2 ** 30),
    'lying.eval': stating(10),
    'cut.eval': zip.subarray(0, 200),
  });
  expect((await load(['a.eval'])).rows).toMatchObject([
    { suite: 'quiz', task: '7', trial: 2, status: 'passed', apart: { judge: { model_calls: 1 } } },
  ]);
  expect((await load(['huge.eval'])).stderr).toContain('more than the limit');
  for (const name of ['lying.eval', 'cut.eval']) expect((await load([name])).stderr).toContain('damaged zip');
});

test('secrets are scrubbed by value and by shape, and ordinary text is not', async () => {
  const body = 'Zq7'.repeat(12);
  const said = [
    `sk-ant-${body}`,
    `ghp_${body}`,
    `Authorization: Bearer ${body}`,
    `postgres://me:${body}@db/x`,
    `-----BEGIN PRIVATE KEY-----\n${body}\n-----END PRIVATE KEY-----`,
    `MY_API_KEY="${body}"`,
    'Known-Value-1',
  ];
  const plain = 'task-management-system-version-2 at http://host:8080/a@b with the bearer of bad news';
  const { load, path, read } = importing({
    log: jsonl([
      { role: 'user', content: said.join('\n') },
      callOf('c', JSON.stringify({ password: body })),
      { role: 'assistant', content: plain },
    ]),
  });
  const { out, rows } = await load(['log'], {
    MY_TOKEN: 'Known-Value-1',
    OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: 'true',
  });
  expect(rows[0].answer).toBe(plain);
  for (const name of readdirSync(path(out))) expect(read(`${out}/${name}`)).not.toMatch(/Zq7|Known-Value/i);
});

test('a run comes back from ATIF, from OpenAI messages and from its spans', async () => {
  const suite = {
    agent: { system: 'Be brief', tools: { look: { description: 'Looks', returns: 'seen' } } },
    tasks: [
      {
        id: 'a',
        prompt: 'Hi',
        script: [{ call: 'look', args: { q: 1 }, tokens: 5 }, { call: 'nothing' }, { say: 'Done' }],
        expect: [{ contains: 'Done' }],
      },
    ],
  };
  const { run, evals, load } = importing({ 'evals/s.yaml': suite });
  const { out, rows } = await run([], { OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: 'true' });
  const { source, duration_ms, task_hash, grader_hash, ...row } = rows[0];
  await evals(['export', out, '--out', 'atif']);
  await evals(['export', out, '--format', 'openai', '--out', 'chats.jsonl']);
  expect((await evals(['export', out, '--out', 'chats.jsonl'])).stderr).toContain('already exists');
  const back = await Promise.all(['atif', `${out}/traces.jsonl`, 'chats.jsonl'].map((file) => load([file])));
  expect(back[0].rows).toMatchObject([row]);
  expect(back[1].rows).toMatchObject([row]);
  expect(back[2].rows).toMatchObject([
    { suite: row.suite, task: 'a', variant: 'stub', status: 'passed', answer: 'Done', model_calls: 3 },
  ]);
  for (const { events } of back) {
    expect(events[0].slice(0, 4)).toMatchObject([
      { system: 'Be brief', tools: [{ name: 'look', description: 'Looks' }] },
      { text: 'Hi' },
      { turn: 1 },
      { args: { q: 1 }, output: 'seen' },
    ]);
  }
});
