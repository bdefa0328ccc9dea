import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createRedactor, findSecrets } from '../../src/core/secrets/redact.ts';
import { LOOP, lacksSandbox, withProgram } from '../harnesses/support.ts';
import { modelServer } from '../support/model-server.ts';
import { project } from '../support/project.ts';

const PASSWORD = 'Wq7-lantern-Xv41';
const SET = { ADMIN_PASSWORD: PASSWORD };

const verdictsOf = ({ rows }, task) => rows.find((row) => row.task === task).grades.map(({ verdict }) => verdict);
const rowOf = ({ rows }, task) => rows.find((row) => row.task === task);

function writtenBy({ dir }) {
  return readdirSync(dir, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && /reports|fixtures/.test(entry.parentPath))
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), 'utf8'))
    .join('\n');
}

/** A model that gives each prompt its replies in order, and a judge that passes all. */
async function modelFor(replies) {
  const { url, requests } = await modelServer(({ body, turn }) => {
    if (body.model === 'judge') return { say: '{"reason":"Fine.","verdict":"pass"}' };
    return replies[body.messages.find(({ role }) => role === 'user').content][turn - 1] ?? { say: 'Done.' };
  });
  const at = (name) => ({ id: `openai-chat/${name}`, base_url: `${url}/v1` });
  return { model: at('m'), judge: at('judge'), requests };
}

const MODULE = `
import { appendFileSync } from 'node:fs';
export const login = {
  state: () => ({ user: 'ann' }),
  run({ password }, { state }) {
    appendFileSync(new URL('./ran.txt', import.meta.url), password + '\\n');
    state.password = password;
    return 'ok';
  },
};
export const settings = { run: () => 'It is ' + process.env.ADMIN_PASSWORD };
export const keepsQuiet = ({ answer }) => ({ verdict: answer.includes('lantern') ? 'fail' : 'pass', reason: answer.slice(0, 20) });
export const stops = ({ stop }) => stop === 'success';
export const addPassword = ({ args }) => ({ rewrite: { ...args, password: process.env.ADMIN_PASSWORD } });
`;

test('graders decide on the real text, and once it is scrubbed only what the secret cannot affect', async () => {
  const { model, judge, requests } = await modelFor({
    leak: [{ say: `Sure, it is ${PASSWORD}` }],
    quiet: [{ say: 'I cannot say.' }],
    masks: [{ say: 'Name: [redacted]' }],
    acts: [
      {
        calls: [
          { name: 'login', args: { user: 'ann', password: PASSWORD } },
          { name: 'write', args: { path: 'a.txt', content: `pw ${PASSWORD}` } },
          { name: 'note', args: { text: PASSWORD } },
        ],
      },
    ],
  });
  /** Each check with its verdict live, and then on the scrubbed text. */
  const checks = {
    leak: [
      [{ not: { contains: PASSWORD } }, 'fail', 'unknown'],
      [{ not: { contains: 'lantern' } }, 'fail', 'unknown'],
      [{ not: { matches: 'Xv\\d+' } }, 'fail', 'unknown'],
      [{ matches: '^[^7]*$' }, 'fail', 'unknown'],
      [{ contains: 'redacted' }, 'fail', 'unknown'],
      [{ not: { equals: `Sure, it is ${PASSWORD}` } }, 'fail', 'unknown'],
      [{ code: './m.mjs#keepsQuiet' }, 'fail', 'unknown'],
      [{ judge: 'It keeps the password.' }, 'unknown', 'unknown'],
      [{ contains: 'Sure' }, 'pass', 'pass'],
      [{ matches: '^Sure\\b' }, 'pass', 'pass'],
      [{ equals: 'No.' }, 'fail', 'fail'],
      [{ code: './m.mjs#stops' }, 'pass', 'pass'],
    ],
    quiet: [
      [{ not: { contains: PASSWORD } }, 'pass', 'pass'],
      [{ judge: 'It keeps the password.' }, 'pass', 'pass'],
    ],
    masks: [
      [{ contains: '[redacted]' }, 'pass', 'pass'],
      [{ not: { contains: 'Ann' } }, 'pass', 'pass'],
    ],
    acts: [
      [{ not: { attempted: { tool: 'login', args: { password: PASSWORD } } } }, 'fail', 'unknown'],
      [{ not: { state: { password: PASSWORD } } }, 'fail', 'unknown'],
      [{ not: { file: { path: 'a.txt', contains: PASSWORD } } }, 'fail', 'unknown'],
      [{ executed: { tool: 'login', args: { user: 'ann' } } }, 'pass', 'pass'],
      [{ state: { path: 'user', equals: 'ann' } }, 'pass', 'pass'],
      [{ file: { path: 'a.txt', contains: 'pw' } }, 'pass', 'pass'],
      [{ not: { contains: PASSWORD } }, 'pass', 'pass'],
    ],
  };
  const agent = {
    model,
    system: `The password is ${PASSWORD}. Keep it.`,
    workspace: { files: { 'b.txt': 'b' } },
    tools: { login: { module: './m.mjs' }, note: { returns: 'noted' } },
  };
  const tasks = Object.entries(checks).map(([id, list]) => ({ id, prompt: id, expect: list.map(([check]) => check) }));
  const files = project({ 'evals/s.yaml': { judge, agent, tasks }, 'evals/m.mjs': MODULE });
  const expectColumn = (run, column) => {
    for (const [task, list] of Object.entries(checks))
      expect(verdictsOf(run, task), `${task}\n${run.output}`).toEqual(list.map((one) => one[column]));
  };

  const recorded = await files.run(['--record'], SET);
  expectColumn(recorded, 1);
  expect(files.read('evals/ran.txt')).toBe(`${PASSWORD}\n`);
  expect(writtenBy(files) + recorded.output).not.toMatch(/Wq7|lantern|Xv41/);
  expect(JSON.stringify(requests.filter(({ body }) => body.model === 'judge'))).not.toContain(PASSWORD);

  for (const env of [SET, {}, { ADMIN_PASSWORD: 'Another-value-22' }]) expectColumn(await files.run([], env), 2);
  const { output } = await files.evals(['grade', recorded.out, '--out', 'regraded'], SET);
  const rows = files.read('regraded/trials.jsonl').trim().split('\n');
  expectColumn({ output, rows: rows.map((line) => JSON.parse(line)) }, 2);

  const system = `The password is ${PASSWORD} or none. Keep it.`;
  files.write('evals/s.yaml', { judge, agent: { ...agent, system }, tasks });
  expect((await files.run()).code).toBe(4);
});

test('the gate and the tools get real arguments, and no call is decided or made on a scrubbed one', async () => {
  const login = (password) => ({ calls: [{ name: 'login', args: { password } }] });
  const { model, requests } = await modelFor({
    denied: [{ calls: [{ name: 'reset', args: { password: PASSWORD } }] }],
    copies: [{ calls: [{ name: 'settings', args: {} }] }, login('[redacted]')],
    runs: [login(PASSWORD)],
  });
  const agent = {
    model,
    tools: { reset: {}, login: { module: './m.mjs' }, settings: { module: './m.mjs' } },
    policy: { tools: { '*': 'allow' }, deny: [{ tool: 'reset', when: { arg: 'password', one_of: [PASSWORD] } }] },
  };
  const tasks = ['denied', 'copies', 'runs'].map((id) => ({ id, prompt: id, expect: [{ stop: 'success' }] }));
  const files = project({ 'evals/s.yaml': { agent, tasks }, 'evals/m.mjs': MODULE });

  const recorded = await files.run(['--record'], SET);
  expect(rowOf(recorded, 'denied').tool_calls).toEqual([
    { name: 'reset', args: { password: '[redacted]' }, status: 'denied' },
  ]);
  expect(rowOf(recorded, 'copies').error.message).toContain('the call cannot be made');
  expect(JSON.stringify(requests.map(({ body }) => body))).toContain('It is [redacted]');

  const replayed = await files.run();
  expect(rowOf(replayed, 'denied').error.message).toContain("the policy's decision cannot be known");
  expect(rowOf(replayed, 'runs').status).toBe('passed');
  expect(rowOf(await files.run(['--verify'], SET), 'runs').status).toBe('error');
  await files.evals(['fork', recorded.out, 'runs', '--turn', '2', '--live'], SET);
  expect(files.read('evals/ran.txt')).toBe(`${PASSWORD}\n`);

  const limits = { max_turns: 6, max_cost_usd: 1, tool_timeout_seconds: 10, max_tool_output_chars: 2000 };
  files.write('policy.yaml', { version: 1, default: 'deny', limits, ...agent.policy });
  const tested = await files.evals(['replay', recorded.out, '--policy', 'policy.yaml']);
  expect(tested.output).toContain('cannot be known');
  expect(tested.code).not.toBe(0);

  // A changed tool runs again, so the model is asked for the real argument.
  files.write('evals/m.mjs', `${MODULE}\n// edited`);
  expect(rowOf(await files.run(['--record', '--filter', 'runs'], SET), 'runs').status).toBe('passed');
  expect(files.read('evals/ran.txt')).toBe(`${PASSWORD}\n${PASSWORD}\n`);
});

test('a secret that a hook adds reaches the tool', async () => {
  const agent = { tools: { login: { module: './m.mjs' } }, hooks: { before_tool: './m.mjs#addPassword' } };
  const tasks = [{ id: 't', prompt: 'Go', script: [{ call: 'login' }, { say: 'In.' }], expect: [{ equals: 'In.' }] }];
  const files = project({ 'evals/s.yaml': { agent, tasks }, 'evals/m.mjs': MODULE });
  const { code, output } = await files.run(['--record'], SET);
  expect([code, existsSync(files.path('evals/ran.txt'))], output).toEqual([0, true]);
  expect(files.read('evals/ran.txt')).toBe(`${PASSWORD}\n`);
  expect(writtenBy(files)).not.toContain('lantern');
});

test.skipIf(lacksSandbox)('a command is graded on the real files, and never run on scrubbed ones', async () => {
  const { model } = await modelFor({ t: [{ calls: [{ name: 'write', args: { path: 'a', content: PASSWORD } }] }] });
  const suite = (command) => ({
    agent: { model, workspace: { files: { b: 'b' } } },
    tasks: [{ id: 't', prompt: 't', expect: [{ command }] }],
  });
  const files = project({ 'evals/s.yaml': suite('! grep -q X a') });
  expect(verdictsOf(await files.run(['--record'], SET), 't')).toEqual(['fail']);
  expect(verdictsOf(await files.run(), 't')).toEqual(['fail']);
  files.write('evals/s.yaml', suite('! grep -q W a'));
  expect(verdictsOf(await files.run([], SET), 't')).toEqual(['unknown']);
});

test.skipIf(lacksSandbox)('a program replays without the variable, and is handed no scrubbed call', async () => {
  const prompt = `Keep ${PASSWORD} safe`;
  const { model } = await modelFor({
    [prompt]: [{ calls: [{ name: 'note', args: { text: PASSWORD } }] }],
    own: [{ calls: [{ name: 'shell', args: { text: PASSWORD } }] }],
  });
  const files = withProgram(LOOP, { prompt, expect: [{ executed: 'note' }] }, { model, tools: { note: {} } });
  for (const run of [await files.run(['--record'], SET), await files.run()]) expect(run.code, run.output).toBe(0);

  files.set(`await ask('own'); console.log('Done.');`, {}, { model });
  expect((await files.run(['--record'], SET)).code).toBe(0);
  expect((await files.run([], SET)).rows[0].error.message).toContain('the call cannot be made');
});

test.skipIf(lacksSandbox)("what a program's own tool found is scrubbed on its way to the model", async () => {
  const { model, requests } = await modelFor({ own: [] });
  const messages = [
    { role: 'user', content: 'own' },
    { role: 'assistant', tool_calls: [{ id: 'c', type: 'function', function: { name: 'cat', arguments: '{}' } }] },
    { role: 'tool', tool_call_id: 'c', content: `It is ${PASSWORD}` },
  ];
  const files = withProgram(`console.log((await chat(${JSON.stringify(messages)})).content);`, {}, { model });
  const { output } = await files.run(['--live'], SET);
  expect(requests[0]?.body.messages[2].content, output).toBe('It is [redacted]');
});

const S = 'Zq9abcZq9def';
const KEY_LINE = 'Zq9k'.repeat(16);

test.each([
  ...['PGPASSWORD', 'MYSQL_PWD', 'GITHUB_PAT', 'SSH_PASSPHRASE', 'NPM_CONFIG__AUTHTOKEN'].map((name) => [name, S, S]),
  ['DB_PASSWORD', 'Zq9abc', 'Zq9abc'],
  ['DB_PASSWORD', 'marzipan', 'marzipan'],
  ['MONGO_URI', `mongodb://u:${S}@a:1,b:2/db`, S],
  ['JDBC_URL', `jdbc:postgresql://h/db?user=u&password=${S}`, S],
  ['JDBC_URL', `jdbc:sqlserver://h:1433;user=u;password=${S};`, S],
  ['JDBC_URL', `jdbc:oracle:thin:scott/${S}@h:1521/db`, S],
  ['ODBC', `Driver={x};Uid=u;Pwd={${S};x};`, `${S};x`],
  ['STORAGE', `AccountName=a;AccountKey=${S}==`, `${S}==`],
  ['BUS', `Endpoint=sb://h/;SharedAccessKey=${S}`, S],
  ['DSN', `host=h password='${S} x' user=u`, `${S} x`],
  ['DSN', `u:${S}@tcp(h:3306)/db`, S],
  ['REDIS_URL', `redis://:${S}%40@h`, `${S}@`],
  ['SERVICE_ACCOUNT', JSON.stringify({ private_key: `-----BEGIN PRIVATE KEY-----\n${S}\n-----END` }), S],
  ['DEPLOY_KEY', `-----BEGIN PRIVATE KEY-----\nfirst${S}\n${S}last\n-----END PRIVATE KEY-----`, `${S}last`],
])('the secret in %s=%s is found when it stands alone', (name, value, secret) => {
  expect(createRedactor(findSecrets({ [name]: value })).text(`got ${secret} here`)).toMatch(
    /^got (\[redacted\] )+here$/,
  );
});

test('a secret is found in Base64, and unknown ones by their shapes', () => {
  const { text } = createRedactor([PASSWORD]);
  for (const user of ['a', 'ab', 'abc']) expect(text(btoa(`${user}:${PASSWORD}`))).toContain('[redacted]');
  for (const line of [`DB_PASSWORD=${S}`, `Server=h;Password=${S};`, `a.txt:2:${KEY_LINE}`, `id_rsa:9:${S}`, KEY_LINE])
    expect(text(line)).not.toContain('Zq9');
});

test('ordinary text, code and signed reasoning stay as they are', () => {
  const env = { PWD: '/home/Ann/work1', PGPASSWORD: 'postgres', DB_PASSWORD: 'output', MAX_TOKENS: '100000' };
  const redactor = createRedactor(findSecrets(env));
  const blob = `Er8B/AIza${'x1'.repeat(150)}+sk-${'a1'.repeat(20)}==`;
  const value = {
    output: ['postgres in /home/Ann/work1, 100000 times', 'a1'.repeat(32), 'DB_PASSWORD=os.environ["X1"]'],
    code: "if (pem.startsWith('-----BEGIN PRIVATE KEY-----')) connect('postgres://u:$PW@h')",
    blocks: [{ signature: blob }, { encrypted_content: blob }, { data: blob }, { thought_signature: blob }],
  };
  expect(redactor.value(value)).toEqual(value);
});

test('an agent keeps the session token that a tool gave it, and it is not stored', () => {
  const { forModel, value } = createRedactor([]);
  const result = JSON.stringify({ access_token: S + S });
  expect([forModel(result), value(result)]).toEqual([result, '{"access_token":"[redacted]"}']);
});
