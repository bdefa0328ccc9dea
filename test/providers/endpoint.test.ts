import { NodeTracerProvider } from '@opentelemetry/sdk-trace-node';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { endpointProblems } from '../../src/providers/provider-model.ts';
import { modelServer } from '../support/model-server.ts';
import { asker, PROTOCOLS } from './harness.ts';

const AMBIENT = {
  ANTHROPIC_API_KEY: 'ambient-key',
  ANTHROPIC_AUTH_TOKEN: 'ambient-token',
  ANTHROPIC_CUSTOM_HEADERS: 'X-Team: ambient-team',
  OPENAI_API_KEY: 'ambient-key',
  OPENAI_ADMIN_KEY: 'ambient-admin',
  OPENAI_ORG_ID: 'ambient-org',
  OPENAI_PROJECT_ID: 'ambient-project',
  OPENAI_CUSTOM_HEADERS: 'X-Team: ambient-team',
};

describe.each(PROTOCOLS)('%s', (protocol) => {
  const id = `${protocol}/m`;

  /** The request that arrives, with made-up credentials in the process's environment as well as in `env`. */
  async function received(setUp) {
    for (const [name, value] of Object.entries(AMBIENT)) vi.stubEnv(name, value);
    onTestFinished(() => void vi.unstubAllEnvs());
    const server = await modelServer([{ say: 'Hello' }]);
    const { spec, env } = setUp(server);
    expect((await asker({ id, ...spec }, env)()).message.text).toBe('Hello');
    return server.requests[0];
  }

  test("a suite's base_url gets nothing from the environment", async () => {
    const request = await received(({ url }) => ({ spec: { base_url: url }, env: AMBIENT }));
    expect(JSON.stringify(request)).not.toContain('ambient');
    expect(request.headers.authorization).toBeUndefined();
  });

  test('it gets the key that api_key_env names, and keeps its query', async () => {
    const request = await received(({ url }) => ({
      spec: { base_url: `${url}/proxy/?api-version=7`, api_key_env: 'MINE' },
      env: { ...AMBIENT, MINE: 'my-own-key\r\n' },
    }));
    expect(JSON.stringify(request)).not.toContain('ambient');
    expect(request.headers.authorization).toBe('Bearer my-own-key');
    expect(request.path).toMatch(/^\/proxy(\/\w+)+\?api-version=7$/);
  });

  test("the environment's own endpoint gets its key and headers", async () => {
    const { headers } = await received((server) => ({ env: { ...AMBIENT, ...server.env } }));
    expect(headers).toMatchObject({ authorization: expect.stringMatching(/^Bearer sk-/), 'x-team': 'ambient-team' });
    expect(headers['openai-project']).toBe(protocol === 'anthropic' ? undefined : 'ambient-project');
  });

  test('only the environment that was passed in counts', async () => {
    const request = await received(({ url }) => ({ env: { ANTHROPIC_BASE_URL: url, OPENAI_BASE_URL: url } }));
    expect(JSON.stringify(request)).not.toContain('ambient');
  });
});

test('the Anthropic SDK does not trace itself in a host that has a tracer', async () => {
  const onStart = vi.fn();
  new NodeTracerProvider({ spanProcessors: [{ onStart, onEnd() {} }] }).register();
  const server = await modelServer([{ say: 'Hello' }]);
  await asker({ id: 'anthropic/m' }, server.env)();
  expect(onStart).not.toHaveBeenCalled();
  expect(server.requests[0].headers.traceparent).toBeUndefined();
});

test('a redirect is followed, with the key and custom headers only on the same server', async () => {
  const target = await modelServer([{ say: 'Hello' }]);
  const redirects = ['/moved/responses', `${target.url}/v1/responses`];
  const first = await modelServer(() => ({ status: 307, headers: { location: redirects.shift() } }));
  const env = { ...first.env, OPENAI_CUSTOM_HEADERS: 'api-key: made-up' };
  expect((await asker({ id: 'openai/m' }, env)()).message.text).toBe('Hello');
  const keys = ({ headers }) => [headers.authorization, headers['api-key']];
  expect(keys(first.requests[1])).toEqual([`Bearer ${env.OPENAI_API_KEY}`, 'made-up']);
  expect(keys(target.requests[0])).toEqual([undefined, undefined]);
});

const local = 'http://127.0.0.1:11434/v1';

test.each([
  [{ id: 'anthropic/m' }, {}, 'ANTHROPIC_API_KEY is not set'],
  [{ id: 'openai-chat/m' }, { OPENAI_API_KEY: ' ' }, 'OPENAI_API_KEY is not set'],
  [{ id: 'openai/m', base_url: local, api_key_env: 'MINE' }, AMBIENT, 'MINE is not set'],
  [{ id: 'openai/m', base_url: 'https://api.openai.com/v1' }, AMBIENT, 'api_key_env'],
  [{ id: 'openai/m' }, { OPENAI_API_KEY: 'sk-a\nsecret' }, 'line break'],
  [{ id: 'openai/m' }, { OPENAI_BASE_URL: 'localhost:11434' }, 'OPENAI_BASE_URL is not an http'],
  [{ id: 'openai/m', base_url: 'http://me:secret@127.0.0.1' }, {}, 'password'],
  [{ id: 'openai/m' }, { ...AMBIENT, OPENAI_CUSTOM_HEADERS: 'bad name: secret' }, 'header'],
  [{ id: 'anthropic/m', previous_response_id: true }, AMBIENT, 'openai/ models only'],
  [{ id: 'openai/m', params: { stream: true } }, AMBIENT, '`stream` cannot be set'],
])('a problem is found before any call: %j', (spec, env, words) => {
  const problems = endpointProblems(spec, env);
  expect(problems).toEqual([expect.stringContaining(words)]);
  expect(problems[0]).not.toContain('secret');
});

test('the stub and a compatible server need no key', () => {
  expect(endpointProblems({ id: 'stub' }, {})).toEqual([]);
  expect(endpointProblems({ id: 'openai-chat/m', base_url: local }, {})).toEqual([]);
  expect(endpointProblems({ id: 'openai-chat/m' }, { OPENAI_BASE_URL: local })).toEqual([]);
});
