import { expect, test } from 'vitest';
import { modelServer } from '../support/model-server.ts';
import { project } from '../support/project.ts';
import { expectedCalls, expectedUsage, sha256, wireFiles } from './wire-files.ts';

const SERVER_CALL = /srvtoolu_|mcptoolu_|(search|interpreter|mcp)_call|executed_tools|url_citation/;

const goesOn = ({ tool_calls, stop_reason }) => tool_calls.length > 0 || stop_reason === 'pause_turn';

/**
 * A file's replies, cut into conversations wherever our loop would stop. One whose capture ends on a tool call is
 * stopped there by `max_turns`.
 */
function conversations(exchanges) {
  const found = [[]];
  for (const exchange of exchanges.filter(({ expected }) => !expected.error)) {
    found.at(-1).push(exchange);
    if (!goesOn(exchange.expected)) found.push([]);
  }
  return found.filter((turns) => turns.length > 0);
}

const files = wireFiles
  .map(({ name, exchanges }) => [name, conversations(exchanges)])
  .filter(([, found]) => found.flat().length > 1);

function taskFor(turns, index) {
  const names = turns.flatMap(({ expected }) => expected.tool_calls.map(({ name }) => name));
  return {
    id: `conversation-${index + 1}`,
    prompt: 'Go on.',
    agent: {
      // At its list price, one captured conversation passes the default cost cap.
      model: { ...turns[0].spec, price: { input: 1, output: 1 } },
      tools: Object.fromEntries(names.map((name) => [name, { returns: 'ok' }])),
      limits: { max_turns: turns.length },
    },
    expect: [{ stop: stopOf(turns.at(-1).expected) }],
  };
}

function stopOf(last) {
  if (last.stop_reason === 'length') return 'error_truncated';
  return goesOn(last) ? 'error_max_turns' : 'success';
}

function expectRowOf(turns, row) {
  const replies = turns.map(({ expected }) => expected);
  const total = (key) => replies.reduce((sum, reply) => sum + expectedUsage(reply)[key], 0);
  expect(row).toMatchObject({
    status: 'passed',
    model_calls: turns.length,
    usage: Object.fromEntries(['input', 'output', 'cache_read', 'cache_write'].map((key) => [key, total(key)])),
  });
  // The corpus lists only the calls that the client runs.
  const asked = replies.flatMap(expectedCalls);
  const own = row.tool_calls.filter((call) => asked.some(({ name }) => name === call.name));
  expect(own.map(({ name, args }) => ({ name, args }))).toEqual(asked);
  const hasServerCalls = turns.some(({ answer }) => SERVER_CALL.test(JSON.stringify(answer.body)));
  expect(row.tool_calls.length > own.length).toBe(hasServerCalls);
  if (row.stop === 'success') expect(sha256(row.answer)).toBe(replies.at(-1).text_sha256);
}

test.each(files)('records %s, then replays it with the server down', async (_name, found) => {
  const server = await modelServer(found.flat().map(({ answer }) => answer));
  const suite = { name: 'wire', agent: { model: found[0][0].spec.id }, tasks: found.map(taskFor) };
  const { run } = project({ 'evals/wire.yaml': suite });

  const recorded = await run(['--record', '--concurrency', '1'], server.env);
  expect(recorded.code, recorded.output).toBe(0);
  expect(server.requests).toHaveLength(found.flat().length);
  for (const [index, turns] of found.entries()) expectRowOf(turns, recorded.rows[index]);

  await server.close();
  const { ANTHROPIC_BASE_URL, OPENAI_BASE_URL } = server.env;
  const replayed = await run(['--concurrency', '1'], { ANTHROPIC_BASE_URL, OPENAI_BASE_URL });
  expect(replayed.code, replayed.output).toBe(0);
  expect(replayed.rows).toEqual(recorded.rows.map((row) => ({ ...row, source: 'replay' })));
});
