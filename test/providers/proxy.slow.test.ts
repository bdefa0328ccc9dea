import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { describe, expect, onTestFinished, test } from 'vitest';
import { proxyFor } from '../../src/providers/http/proxy.ts';
import { managedService } from '../harnesses/managed-service.ts';
import { lacksSandbox, withProgram } from '../harnesses/support.ts';
import { modelServer } from '../support/model-server.ts';
import { project } from '../support/project.ts';
import { suiteOf } from '../support/suites.ts';

const PASSWORD = 'made-up-proxy-password';

/** A proxy whose tunnels all lead to the test's own server, and the variables that send requests through it. */
async function behindProxy({ env }, refuse = undefined) {
  const { port } = new URL(env.ANTHROPIC_BASE_URL);
  const tunnels = [];
  const proxy = createServer().on('connect', ({ url, headers }, socket) => {
    tunnels.push([url, atob(headers['proxy-authorization'].slice('Basic '.length))]);
    socket.on('error', () => {});
    if (refuse) return refuse(socket);
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    socket.pipe(connect(port, '127.0.0.1').on('error', () => {})).pipe(socket);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void proxy.close());
  const host = `models.localhost:${port}`;
  const routed = {
    ...env,
    ANTHROPIC_BASE_URL: `http://${host}`,
    OPENAI_BASE_URL: `http://${host}/v1`,
    HTTP_PROXY: `http://me:${PASSWORD}@127.0.0.1:${proxy.address().port}`,
  };
  return { env: routed, tunnels, expected: [host, `me:${PASSWORD}`] };
}

test.each([
  ['https://api.example.com', {}, 'HTTPS_PROXY'],
  ['http://api.example.com', {}, 'HTTP_PROXY'],
  ['https://api.example.com', { https_proxy: 'lower:1' }, 'https_proxy'],
  ['https://api.example.com', { HTTPS_PROXY: ' ' }, undefined],
  ['https://api.example.com', { NO_PROXY: 'other, Example.com' }, undefined],
  ['https://api.example.com', { no_proxy: '*.example.com:443' }, undefined],
  ['https://api.example.com', { NO_PROXY: 'ample.com,example.com:80' }, 'HTTPS_PROXY'],
  ['https://api.example.com', { NO_PROXY: '*' }, undefined],
  ['http://localhost:11434/v1', {}, undefined],
])('the proxy for %s with %j is in %s', (url, env, variable) => {
  expect(proxyFor(url, { HTTPS_PROXY: 'secure:1', HTTP_PROXY: 'plain:1', ...env })?.variable).toBe(variable);
});

describe('a proxy carries the requests of', () => {
  async function check(dir, server) {
    const { env, tunnels, expected } = await behindProxy(server);
    const { rows, output } = await dir.run(['--live'], env);
    expect(rows, output).toMatchObject([{ answer: 'Hi.' }]);
    expect(tunnels).toContainEqual(expected);
  }

  test.each(['anthropic/m', 'openai/m'])('the reference loop on %s', async (model) => {
    await check(project(suiteOf({ model }, {})), await modelServer([{ say: 'Hi.' }]));
  });

  test.skipIf(lacksSandbox)('a program', async () => {
    const dir = withProgram('console.log(await ask(prompt));', {}, { model: 'openai-chat/m' });
    await check(dir, await modelServer([{ say: 'Hi.' }]));
  });

  test('Managed Agents', async () => {
    const dir = project(suiteOf({ harness: 'managed-agents', model: 'anthropic/m' }, {}));
    await check(dir, await managedService([{ say: 'Hi.' }]));
  });
});

test.each([
  ['HTTP 407', (socket) => socket.end('HTTP/1.1 407 Who\r\n\r\n')],
  ['other side closed', (socket) => socket.end()],
])('a proxy that gives no tunnel ends the run, and is named without its password: %s', async (words, refuse) => {
  const { env, tunnels } = await behindProxy(await modelServer([]), refuse);
  const { code, output } = await project(suiteOf({ model: 'openai/m' }, {})).run(['--live'], env);
  expect([code, tunnels.length]).toEqual([3, 3]);
  expect(output).toContain(words);
  expect(output).toContain('HTTP_PROXY');
  expect(output).not.toContain(PASSWORD);
});

test('a proxy of another kind is refused before the run', async () => {
  const { env } = await behindProxy(await modelServer([]));
  const dir = project(suiteOf({ model: 'openai/m' }, {}));
  const { code, output } = await dir.run(['--live'], { ...env, HTTP_PROXY: env.HTTP_PROXY.replace('http', 'socks5') });
  expect([code, output]).toEqual([2, expect.stringContaining('HTTP_PROXY is not an http:// or https:// URL')]);
});
