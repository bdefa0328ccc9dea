import { readdirSync } from 'node:fs';
import { join, relative } from 'node:path';
import { gunzipSync, inflateRawSync } from 'node:zlib';
import { Redis } from 'ioredis';
import { expect, onTestFinished, test } from 'vitest';
import { redis, redisServer } from '../execution/redis.ts';
import { lacksSandbox, withProgram } from '../harnesses/support.ts';
import { modelServer } from '../support/model-server.ts';
import { project, repoRoot } from '../support/project.ts';
import { lacks } from '../support/requires.ts';

/** Each has `Zq9` every few characters, so that a part of one, in any escaping, is found too. */
const made = (name) => `Zq9${name}Zq9/+"Zq9éZq9`;
const KEY = 'sk-Zq9keyZq9abcZq9';
const IN_URL = 'Zq9urlZq9abcZq9';
const PASSWORD = 'Zq9passZq9abcZq9';
const TOKEN = made('tool');
const SERVER_TOKEN = made('mcp');

const TOOLS = `
import { writeFileSync } from 'node:fs';
const { SHOP_TOKEN, DATABASE_URL } = process.env;
console.log('loading', SHOP_TOKEN);
export const tell = {
  state: () => ({ [SHOP_TOKEN]: DATABASE_URL }),
  run(_, { workspace }) {
    process.stdout.write('printed ' + SHOP_TOKEN.slice(0, 7));
    process.stdout.write(SHOP_TOKEN.slice(7) + '\\n');
    console.error({ DATABASE_URL, SHOP_TOKEN });
    writeFileSync(workspace + '/settings.env', 'TOKEN=' + SHOP_TOKEN);
    writeFileSync(workspace + '/long.txt', 'y'.repeat(285) + SHOP_TOKEN + 'y'.repeat(99));
    writeFileSync(workspace + '/settings.bin', Buffer.concat([Buffer.from([255, 0]), Buffer.from(SHOP_TOKEN)]));
    return { SHOP_TOKEN, link: 'https://shop.test/?t=' + encodeURIComponent(SHOP_TOKEN) };
  },
};
// The model is shown the head and the tail of this, and each cut would fall inside the secret.
export const ramble = { run: () => 'x'.repeat(1990) + SHOP_TOKEN + 'x'.repeat(500) + SHOP_TOKEN + 'x'.repeat(1990) };
export const fail = { run() { throw new Error('cannot reach ' + DATABASE_URL); } };
export const crash = { run: () => new Promise(() => setTimeout(() => { throw new Error(SHOP_TOKEN); })) };
export const grade = () => ({ verdict: 'fail', reason: 'x'.repeat(1990) + SHOP_TOKEN });
export const gradeBadly = () => { throw new Error(SHOP_TOKEN); };
`;

const TOOL_NAMES = ['tell', 'ramble', 'fail', 'crash'];
const suite = (url) => ({
  name: 'secrets',
  judge: 'anthropic/judge',
  agent: {
    model: {
      id: 'openai-chat/m',
      base_url: `${url}/v1?code=${IN_URL}`,
      api_key_env: 'HOUSE',
      retries: 0,
      stream: true,
    },
    workspace: { files: { 'notes.txt': 'Nothing yet.' } },
    tools: Object.fromEntries(TOOL_NAMES.map((name) => [name, { module: './tools.mjs' }])),
    mcp: {
      desk: {
        command: process.execPath,
        args: [join(repoRoot, 'test/tools/mcp-server.mjs')],
        env: { GIVEN: '$' + '{DESK_TOKEN}' },
        tools: ['env'],
      },
    },
    policy: { tools: Object.fromEntries([...TOOL_NAMES, 'env', 'read', 'search'].map((name) => [name, 'allow'])) },
  },
  tasks: [
    {
      id: 'tools',
      prompt: 'tools',
      expect: [
        { judge: 'Is it right?' },
        { code: './tools.mjs#grade' },
        { code: './tools.mjs#gradeBadly' },
        { file: { path: 'settings.env', equals: 'other' } },
      ],
    },
    ...['stream', 'error', 'crash'].map((id) => ({ id, prompt: id, expect: [{ equals: 'other' }] })),
  ],
});

function splitStream(response) {
  response.writeHead(200, { 'content-type': 'text/event-stream', 'set-cookie': 'session=Zq9cookie' });
  const send = (choice) => response.write(`data: ${JSON.stringify({ choices: [{ index: 0, ...choice }] })}\n\n`);
  for (const content of `The key is ${KEY}.`.match(/.{1,5}/g)) send({ delta: { content } });
  send({ delta: {}, finish_reason: 'stop' });
  response.end('data: [DONE]\n\n');
}

function answer({ body, path, headers, protocol, turn }) {
  if (protocol === 'anthropic')
    return { say: JSON.stringify({ reason: `${headers['x-api-key']} and ${TOKEN}`, verdict: 'fail' }) };
  const prompt = body.messages.find(({ role }) => role === 'user').content;
  if (prompt === 'stream') return { raw: splitStream };
  if (prompt === 'error')
    return { status: 400, body: { error: { message: `no: ${headers.authorization} at ${path} ${TOKEN}` } } };
  if (prompt === 'crash') return { calls: [{ name: 'crash', args: {} }] };
  const turns = [
    { calls: ['tell', 'ramble', 'fail', 'env'].map((name) => ({ name, args: {} })) },
    {
      calls: [
        { name: 'read', args: { path: 'settings.env' } },
        { name: 'read', args: { path: TOKEN } },
        { name: 'search', args: { pattern: '^y' } },
      ],
    },
    { say: `Done with ${TOKEN}` },
  ];
  return turns[turn - 1];
}

/** The text, and whatever is packed into it as Base64. */
function unpacked(text) {
  const packs = (text.match(/[\w+/]{24,}={0,2}/g) ?? []).map((pack) => Buffer.from(pack, 'base64'));
  const opened = packs.flatMap((bytes) =>
    [(same) => same, gunzipSync, inflateRawSync].flatMap((open) => {
      try {
        return open(bytes).toString();
      } catch {
        return [];
      }
    }),
  );
  return [text, ...opened].join('\n');
}

async function planted() {
  const server = await modelServer(answer);
  const env = {
    ANTHROPIC_BASE_URL: server.url,
    ANTHROPIC_API_KEY: 'sk-ant-Zq9judgeZq9',
    HOUSE: KEY,
    SHOP_TOKEN: TOKEN,
    DESK_TOKEN: SERVER_TOKEN,
    DATABASE_URL: `postgres://shop:${PASSWORD}@db.test/shop`,
    OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: 'true',
    GITHUB_STEP_SUMMARY: 'out/step-summary.md',
  };
  return { url: server.url, env, sources: { 'evals/secrets.yaml': suite(server.url), 'evals/tools.mjs': TOOLS } };
}

/** Holds that no secret is in a file that was written or in `outputs`, and names the places where one was replaced. */
function searchAll(files, outputs) {
  const written = readdirSync(files.dir, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => relative(files.dir, join(entry.parentPath, entry.name)))
    .filter((name) => !name.startsWith('evals'));
  const places = [...written.map((name) => [name, unpacked(files.read(name))]), ...Object.entries(outputs)];
  const leaks = places.flatMap(([place, text]) =>
    [...text.matchAll(/Zq9[^ \n]{0,40}/g)].map(
      ({ 0: part, index }) => `${place}: ${text.slice(index - 25, index)}${part}`,
    ),
  );
  expect(leaks).toEqual([]);
  return places.flatMap(([place, text]) => (text.includes('[redacted]') ? place : [])).join('\n');
}

test('no planted secret reaches a cassette, a run, a span, a report, the viewer or the terminal', async () => {
  const { sources, env } = await planted();
  const files = project(sources, env);
  const reports = ['md', 'xml', 'csv', 'json'].flatMap((extension) => ['--report', `out/report.${extension}`]);
  const recorded = await files.run(['--record', ...reports]);
  const replayed = await files.run(['--filter', 'tools']);
  const outputs = { recorded: recorded.output, replayed: replayed.output };
  for (const args of [
    ['show', recorded.out, 'tools'],
    ['diff', recorded.out, replayed.out],
    ['view', recorded.out, '--out', 'out/viewer.html'],
    ['baseline', recorded.out, '--out', 'out/baseline.json'],
    ['export', recorded.out, '--out', 'out/exported.jsonl'],
    ['export', recorded.out, '--format', 'openai', '--out', 'out/chats'],
    ['task', recorded.out, 'tools', '--out', 'out/task.yaml'],
    ['replay', recorded.out, '--json'],
    ['grade', recorded.out, '--live', '--out', 'out/graded'],
    ['fork', recorded.out, 'stream', '--turn', '1', '--live', '--out', 'out/forked'],
    ['run', '--shard', '1/1', '--filter', 'stream', '--out', 'out/shard'],
    ['merge', 'out/shard', '--out', 'out/merged'],
    ['check'],
    ['audit'],
  ]) {
    outputs[`terminal ${Object.keys(outputs).length}`] = (await files.evals(args)).output;
  }
  const scrubbed = searchAll(files, outputs);

  // The search proves nothing unless the secrets got as far as each place.
  expect(recorded.rows.map(({ task, status, answer }) => [task, status, answer])).toEqual([
    ['tools', 'error', 'Done with [redacted]'],
    ['stream', 'failed', 'The key is [redacted].'],
    ['error', 'error', null],
    ['crash', 'error', null],
  ]);
  expect(replayed.rows[0]).toMatchObject({ source: 'replay', grades: recorded.rows[0].grades });
  expect(recorded.stderr).toContain('printed [redacted]');
  const names =
    'tools.1.jsonl .judge- run.json trials. transcripts. traces. report.md step-summary.md .xml .csv report.json viewer baseline ledger. exported. chats/ task.yaml graded/ forked/ merged/';
  for (const name of names.split(' ')) expect(scrubbed).toContain(name);
});

test.skipIf(lacks('redis-server', redisServer))("a worker's secrets reach neither Redis nor the run", async () => {
  const [{ sources, env }, { url }] = await Promise.all([planted(), redis()]);
  const client = new Redis(url);
  const monitor = await client.monitor();
  onTestFinished(() => void [client, monitor].map((one) => one.disconnect()));
  let traffic = '';
  monitor.on('monitor', (_, [command, ...args]) => {
    if (!/^(auth|hello)$/i.test(command)) traffic += `${args.join(' ')}\n`;
  });
  const worker = project(sources, env).start(['worker', '--queue', url]);
  // Only what the suite needs in order to load.
  const files = project(sources, { DESK_TOKEN: 'none' });
  const { output, rows } = await files.run(['--record', '--queue', url]);
  const scrubbed = searchAll(files, { output, traffic, worker: worker.seen.stdout + worker.seen.stderr });
  expect(rows, output).toHaveLength(4);
  for (const name of ['traffic', 'worker', 'ledger.', 'tools.1.jsonl']) expect(scrubbed).toContain(name);
});

test.skipIf(lacksSandbox)(
  'a secret that a program as the harness repeats from a stream or an error is not stored',
  async () => {
    const { url, env } = await planted();
    const printing = (content) => `
const body = { model: 'own', stream: true, messages: [{ role: 'user', content: '${content}' }] };
const text = await (await post(env.OPENAI_BASE_URL + '/chat/completions', body)).text();
const pieces = [...text.matchAll(/"content":"(.*?)"/g)].map(([, piece]) => piece);
console.log(pieces.join('') || text, JSON.stringify(env));`;
    const files = withProgram(printing('error'), { expect: [{ equals: 'other' }] }, { model: suite(url).agent.model });
    const refused = await files.run(['--record'], env);
    files.set(printing('stream'));
    const streamed = await files.run(['--record'], env);
    const scrubbed = searchAll(files, { refused: refused.output, streamed: streamed.output });
    for (const name of ['run-1/transcripts.', 'run-2/transcripts.', 't.1.jsonl']) expect(scrubbed).toContain(name);
  },
);
