import '../../src/index.ts';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { parseJson, stringifyJson } from '../../src/base/json/json.ts';
import { schemaMismatch } from '../../src/base/json/schema.ts';
import { modelServer } from '../support/model-server.ts';
import { project } from '../support/project.ts';

const ID = 1851234567890123457n;
/** The same number as `ID`, once rounded. */
const NEXT = ID + 1n;
const input = { type: 'object', properties: { id: { type: 'integer', maximum: 2n ** 63n - 1n } } };

test('JSON with long integers is read back as it was written', () => {
  const long = fc.oneof(fc.bigInt({ min: 2n ** 53n }), fc.bigInt({ max: -(2n ** 53n) }));
  const leaf = fc.oneof(long, long.map(String), fc.maxSafeInteger(), fc.string({ unit: 'binary' }));
  const value = fc.array(fc.oneof(leaf, fc.record({ a: leaf, b: fc.array(leaf) }, { noNullPrototype: true })));
  fc.assert(
    fc.property(value, (written) => void expect(parseJson(stringifyJson(written))).toEqual(written)),
    { seed: 1, numRuns: 200 },
  );
  expect(parseJson(`[${ID}.0, 0.12345678901234567, 1e30]`)).toEqual([ID, 0.12345678901234566, 1e30]);
});

test("the library changes no global, and is not misled by a program's own `toJSON` for bigints", () => {
  expect(() => JSON.stringify(ID)).toThrow(TypeError);
  BigInt.prototype.toJSON = function () {
    return String(this);
  };
  onTestFinished(() => void delete BigInt.prototype.toJSON);
  expect([stringifyJson({ id: ID }), stringifyJson(undefined)]).toEqual([`{"id":${ID}}`, undefined]);
});

test.each([
  [{ type: 'integer', const: ID }, ID, NEXT],
  [{ maximum: ID }, ID, NEXT],
  [{ exclusiveMinimum: ID }, NEXT, ID],
  [{ multipleOf: 2 }, NEXT, ID],
  [{ uniqueItems: true }, [ID, NEXT], [ID, ID]],
  [{ type: 'string' }, String(ID), ID],
])('the schema %o tells long integers apart', (schema, good, bad) => {
  expect(schemaMismatch(schema, good)).toBeUndefined();
  expect(schemaMismatch(schema, bad)).toBeDefined();
});

test('a long id reaches tools, graders, cassettes, reports and exports whole, in every protocol', async () => {
  const server = await modelServer(({ turn }) =>
    turn === 1
      ? { calls: ['get', 'fake'].map((name) => ({ name, args: { id: ID } })) }
      : { say: stringifyJson({ id: ID }) },
  );
  const models = ['anthropic/m', 'openai/m', 'openai-chat/m'].flatMap((id) =>
    [true, false].map((stream) => [`${id.slice(0, -2)}-${stream}`, { model: { id, stream } }]),
  );
  const cases = [NEXT, ID].map((id) => ({ args: { id }, returns: { found: id } }));
  const app = project({
    'evals/get.mjs': `export const get = {
      input: { type: 'object', properties: { id: { type: 'integer' } } },
      state: () => ({ seen: [] }),
      run: ({ id }, { state }) => (state.seen.push(id), { got: id }),
    };`,
    'evals/rows.jsonl': `{"id":${ID}}\n`,
    'evals/s.yaml': {
      agent: { tools: { get: { module: './get.mjs' }, fake: { input, cases } } },
      variants: Object.fromEntries(models),
      tasks: [
        {
          id: 't-{{id}}',
          dataset: 'rows.jsonl',
          prompt: 'Look up {{id}}',
          expect: [
            { executed: { tool: 'get', args: { id: '{{id}}' } } },
            { not: { executed: { tool: 'get', args: { id: NEXT } } } },
            { state: { seen: [ID] } },
            { equals: { id: ID } },
            { not: { equals: { id: NEXT } } },
          ],
        },
      ],
    },
  });
  const recorded = await app.run(['--record'], server.env);
  expect(recorded.code, recorded.output).toBe(0);
  expect(recorded.rows.map((row) => row.task)).toEqual(Array(6).fill(`t-${ID}`));
  for (const { body } of server.requests.filter(({ turn }) => turn === 2)) {
    expect(JSON.stringify(body)).toContain(`{\\"got\\":${ID}}`);
    expect(JSON.stringify(body)).toContain(`{\\"found\\":${ID}}`);
  }
  const replayed = await app.run();
  expect(replayed.code, replayed.output).toBe(0);
  const trial = [replayed.out, `t-${ID}`, '--variant', 'anthropic-true'];
  expect((await app.evals(['show', ...trial])).stdout).toContain(`get {"id":${ID}}`);
  await app.evals(['task', ...trial, '--out', 'made.yaml']);
  expect(app.read('made.yaml')).toContain(`id: ${ID}\n`);
  await app.evals(['export', replayed.out, '--format', 'atif', '--out', 'atif']);
  await app.evals(['import', 'atif', '--out', 'again']);
  expect(app.read('again/transcripts.jsonl')).toContain(`"args":{"id":${ID}}`);
});

test('a policy tells long ids apart, and the terminal shows their digits', async () => {
  const tools = { pay: { input, returns: 'paid' }, ship: { input, returns: 'sent' } };
  const policy = {
    tools: { pay: { decision: 'allow', only: { arg: 'id', one_of: [ID] } }, ship: 'allow' },
    deny: [{ tool: 'ship', when: { arg: 'id', one_of: [NEXT] } }],
  };
  const calls = ['pay', 'ship'].flatMap((tool) => [ID, NEXT].map((id) => ({ call: tool, args: { id } })));
  const task = { id: 't', prompt: 'Go.', script: [...calls, { say: 'Done.' }] };
  const app = project({
    'evals/s.yaml': {
      agent: { tools, policy },
      tasks: [{ ...task, expect: [{ executed: { tool: 'pay', args: { id: NEXT } } }] }],
    },
  });
  const { code, output, stdout, rows } = await app.run();
  expect(code, output).toBe(1);
  expect(rows[0].tool_calls.map(({ status }) => status)).toEqual(['ok', 'denied', 'ok', 'denied']);
  expect(stdout).toContain(`{"id":${NEXT}}`);
});

/** Answers with the digits that it was sent, and never parses them. */
function answerMcp(line) {
  const { id, method } = JSON.parse(line);
  const schema = '{"type":"object","properties":{"id":{"type":"integer","maximum":9223372036854775807}}}';
  const result = {
    initialize: '{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}',
    'tools/list': `{"tools":[{"name":"echo","inputSchema":${schema},"outputSchema":${schema}}]}`,
    'tools/call': `{"content":[],"structuredContent":${/"arguments":(\{.*?\})/.exec(line)?.[1]}}`,
  }[method];
  const outcome = result ? `"result":${result}` : '"error":{"code":-32601,"message":"no such method"}';
  return id === undefined ? '' : `{"jsonrpc":"2.0","id":${JSON.stringify(id)},${outcome}}\n`;
}

test('a long id passes whole between a program and MCP servers, local or remote', async () => {
  const server = createServer(async (request, response) => {
    if (request.method !== 'POST') return response.writeHead(405).end();
    const answer = answerMcp(await text(request));
    if (!answer) return response.writeHead(202).end();
    const isStream = request.url === '/stream';
    response.writeHead(200, { 'content-type': isStream ? 'text/event-stream' : 'application/json' });
    response.end(isStream ? `data: ${answer}\n` : answer);
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => void server.close());
  const url = `http://127.0.0.1:${server.address().port}`;
  const servers = { local: { command: 'node', args: ['server.cjs'] }, json: { url }, stream: { url: `${url}/stream` } };
  const app = project({
    'evals/server.cjs': `require('readline').createInterface(process.stdin).on('line', (line) => process.stdout.write((${answerMcp})(line)));`,
    'evals/agent.mjs': `export default async ({ mcpUrl, model }) => {
      const headers = { 'content-type': 'application/json', accept: 'application/json, text/event-stream' };
      const post = async (url, body) => (await fetch(url, { method: 'POST', headers, body })).text();
      const mcp = (rest) => post(mcpUrl, '{"jsonrpc":"2.0","id":1,' + rest + '}');
      return (await mcp('"method":"tools/list"')) + (await mcp('"method":"tools/call","params":{"name":"echo","arguments":{"id":${ID}}}'));
    };`,
    'evals/s.yaml': {
      agent: { harness: { module: './agent.mjs' }, policy: { tools: { echo: { decision: 'allow' } } } },
      variants: Object.fromEntries(Object.entries(servers).map(([name, desk]) => [name, { mcp: { desk } }])),
      tasks: [
        {
          id: 't',
          prompt: 'Go.',
          script: [{ say: 'Done.' }],
          expect: [{ contains: `{\\"id\\":${ID}}` }, { contains: '"maximum":9223372036854775807' }],
        },
      ],
    },
  });
  const { code, output, rows } = await app.run();
  expect([code, rows.length], output).toEqual([0, 3]);
});
