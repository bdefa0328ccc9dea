import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { modelServer } from '../support/model-server.ts';
import { project } from '../support/project.ts';
import { statuses, suiteOf } from '../support/suites.ts';

const DEEP = `${'['.repeat(100_000)}${']'.repeat(100_000)}`;
const ENDLESS = '^(a+)+$';
const BAIT = `${'a'.repeat(60)}!`;
const callOnce = (args = {}) => ({ script: [{ call: 'act', args }, { say: 'Done.' }] });
const withModule = (source, limits = {}) => ({
  ...suiteOf({ tools: { act: { module: './act.mjs' } }, limits }, callOnce()),
  'evals/act.mjs': source,
});

test.each([
  ['execSync', "execSync('exec sleep 600')"],
  ['execFileSync', "execFileSync('sleep', ['600'], undefined)"],
  ['spawnSync', "spawnSync('sleep', ['600'], { timeout: 900_000 })"],
])('a tool that blocks in %s times out, and the command exits', async (name, call) => {
  const source = `import { ${name} } from 'node:child_process'; export default { run: () => ${call} };`;
  const { code, rows } = await project(withModule(source, { tool_timeout_seconds: 0.3 })).run();
  expect([code, statuses(rows[0])]).toEqual([0, ['timeout']]);
});

test('a blocking call that ends in time keeps its arguments and options', async () => {
  const source = `import { execFileSync } from 'node:child_process';
    export default { run: () => execFileSync('tr', ['a', 'b'], { input: 'aha', encoding: 'utf8' }) };`;
  const files = project(withModule(source));
  const { out } = await files.run();
  expect((await files.evals(['show', out, 'task-1'])).stdout).toContain('bhb');
});

test("a pattern in a tool's input that never ends makes an error of its trial alone", async () => {
  const tools = { act: { input: { type: 'object', properties: { text: { pattern: ENDLESS } } }, returns: 'ok' } };
  const { rows } = await project(suiteOf({ tools }, callOnce({ text: BAIT }), callOnce({ text: 'aa' }))).run();
  expect(rows.map((row) => row.status)).toEqual(['error', 'passed']);
  expect(rows[0].error.message).toContain('did not finish within the limit of 1 s');
});

test('a mask that never ends is stopped', async () => {
  const server = await modelServer(() => ({ say: 'Hi.' }));
  const suite = (system) => suiteOf({ model: 'openai-chat/m', system, masks: [ENDLESS] }, {});
  const files = project(suite('Be brief.'), server.env);
  await files.run(['--record']);
  files.write('evals/suite.yaml', suite(BAIT)['evals/suite.yaml']);
  const { code, output } = await files.run();
  expect([code, output]).toEqual([3, expect.stringContaining('`agent.masks` did not finish within the limit')]);
});

const huge = () => Buffer.alloc(129 * 2 ** 20, ' ');
test.each([
  ['too large', () => ({ body: huge() }), 'larger than the limit of 128 MB'],
  [
    'too large once unpacked',
    () => ({ body: gzipSync(huge(), { level: 1 }), headers: { 'content-encoding': 'gzip' } }),
    'larger than the limit of 128 MB',
  ],
  [
    'nested too deep',
    () => ({ body: `{"choices":${DEEP}}`, headers: { 'content-type': 'application/json' } }),
    'nested deeper than the limit of 100 levels',
  ],
])('a reply that is %s is refused, and not asked for again', async (_, answer, message) => {
  const server = await modelServer(() => ({ status: 200, ...answer() }));
  const { code, rows } = await project(suiteOf({ model: { id: 'openai-chat/m', stream: false } }, {}), server.env).run([
    '--live',
  ]);
  expect([code, rows[0].error.message, server.requests.length]).toEqual([3, expect.stringContaining(message), 1]);
});

test('arguments and an answer that are nested too deep are not JSON, in a recording too', async () => {
  const call = { id: 'c', type: 'function', function: { name: 'act', arguments: `{"a":${DEEP}}` } };
  const choices = [{ message: { role: 'assistant', tool_calls: [call] }, finish_reason: 'tool_calls' }];
  const server = await modelServer([{ status: 200, body: { choices } }, { say: DEEP }]);
  const agent = { model: { id: 'openai-chat/m', stream: false }, tools: { act: { returns: 'ok' } } };
  const files = project(suiteOf(agent, { expect: [{ json_schema: { type: 'array' } }] }), server.env);
  for (const args of [['--record'], []]) {
    const { code, rows } = await files.run(args);
    expect([code, statuses(rows[0]), rows[0].grades[0].verdict]).toEqual([1, ['invalid'], 'fail']);
  }
});

test('a result past the limit fails its call, and is not recorded', async () => {
  const files = project(withModule("export default { run: () => 'x'.repeat(16_000_001) };"));
  const { rows, out } = await files.run(['--record']);
  expect(statuses(rows[0])).toEqual(['failed']);
  expect((await files.evals(['show', out, 'task-1'])).stdout).toContain('past the limit of 16,000,000 characters');
});

test('state that is nested too deep makes an error of its trial', async () => {
  const source = `export default { run(_, { state }) { state.deep = JSON.parse('['.repeat(2000) + ']'.repeat(2000)); } };`;
  const { code, rows } = await project(withModule(source)).run();
  expect([code, rows[0].error.message]).toEqual([3, expect.stringContaining('nested deeper than the limit')]);
});
