import { expect, test } from 'vitest';
import { modelServer } from '../support/model-server.ts';
import { project } from '../support/project.ts';

const groq = (failed_generation) => ({ error: { code: 'tool_use_failed', message: 'bad call', failed_generation } });
const REJECTIONS = {
  quoted: ['get', { status: 400, body: groq('{"name": "get", "arguments": {"id": 1}}') }],
  tagged: ['get', { status: 400, body: groq('<function=get>{"id": </function>') }],
  streamed: [
    'get',
    {
      status: 200,
      headers: { 'content-type': 'text/event-stream' },
      body: `event: error\ndata: ${JSON.stringify(groq('{"name": "get", "arguments": {}}'))}\n\n`,
    },
  ],
  unparsed: ['unreadable_call', { status: 500, body: { error: "error parsing tool call: raw='{\"id', err=EOF" } }],
  malformed: ['unreadable_call', { status: 200, body: { choices: [{ finish_reason: 'MALFORMED_FUNCTION_CALL' }] } }],
};

test("a call that the server rejects is the agent's invalid call, live and replayed", async () => {
  const server = await modelServer(({ body, turn }) =>
    turn === 1 ? REJECTIONS[body.messages[0].content][1] : { say: 'sorry' },
  );
  const tasks = Object.keys(REJECTIONS).map((id) => ({ id, prompt: id, expect: [{ executed: 'get' }] }));
  const { run } = project({
    'evals/s.yaml': { agent: { model: 'openai-chat/m', tools: { get: { returns: 20 } } }, tasks },
  });
  for (const { code, rows } of [await run(['--record'], server.env), await run()]) {
    expect(code).toBe(1);
    expect(rows).toMatchObject(
      Object.values(REJECTIONS).map(([name]) => ({ status: 'failed', tool_calls: [{ name, status: 'invalid' }] })),
    );
  }
  expect(server.requests).toHaveLength(2 * tasks.length);
});
