import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { repoRoot } from '../support/project.ts';

export const CONTEXT_TOKENS = 1024;

const PROTOCOLS = [
  { protocol: 'openai-chat', title: 'Chat Completions', path: '/v1', limit: 'max_tokens', stop: 'stop' },
  { protocol: 'openai', title: 'Responses', path: '/v1', limit: 'max_output_tokens', stop: 'stop' },
  { protocol: 'anthropic', title: 'Messages', path: '', limit: 'max_tokens', stop: 'stop_sequences' },
];

/** Every protocol that the server speaks, whole and streamed. */
export const APIS = PROTOCOLS.flatMap((api) => [
  { ...api, stream: false },
  { ...api, stream: true, title: `${api.title}, streamed` },
]);

/**
 * The chat model behind llama.cpp's server, stopped when the test ends. It starts in about a second.
 * Every request is sampled with `seed`, which this server's Messages does not take from a request.
 */
export async function llamaServer({ seed = 1, args = [] } = {}) {
  const { RETAKE_LLAMA_SERVER, RETAKE_CHAT_MODEL, LLAMA_ARG_THREADS } = process.env;
  if (!RETAKE_LLAMA_SERVER) throw new Error('start these tests with `npm run test:live`');
  const settings = {
    '--model': RETAKE_CHAT_MODEL,
    '--chat-template-file': join(repoRoot, 'test/live/model/chat-template.jinja'),
    '--ctx-size': CONTEXT_TOKENS,
    '--seed': seed,
    '--port': 0,
    // Requests that share a batch change each other's rounding.
    '--parallel': 1,
  };
  const child = spawn(RETAKE_LLAMA_SERVER, [...Object.entries(settings).flat().map(String), ...args], {
    env: { LLAMA_ARG_THREADS },
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  const closed = once(child, 'close');
  async function stop() {
    child.kill('SIGKILL');
    await closed;
  }
  onTestFinished(stop);

  let log = '';
  const url = await new Promise((resolve, reject) => {
    child.stderr.setEncoding('utf8').on('data', (text) => {
      log += text;
      const address = /server is listening on (\S+)\n/.exec(log)?.[1];
      if (address) resolve(address);
    });
    closed.then(() => reject(new Error(`llama-server ended:\n${log}`)), reject);
  });
  return { url, stop };
}

/** A suite's `model` for one of `APIS`. It takes the likeliest token unless `params` has a temperature. */
export function modelOf(api, server, { maxTokens = 60, stopAt, ...params } = {}) {
  return {
    id: `${api.protocol}/smollm2`,
    base_url: server.url + api.path,
    stream: api.stream,
    params: { temperature: 0, [api.limit]: maxTokens, ...(stopAt && { [api.stop]: [stopAt] }), ...params },
  };
}

/** An agent whose tool the model calls, with over nine chances in ten for each token, when given `ASK_FOR_ORDER`. */
export const ORDER_AGENT = {
  system: 'You look up orders.',
  tools: {
    get_order: {
      description: 'Read one order.',
      input: { type: 'object', properties: { id: { type: 'string' } }, required: ['id'] },
      returns: 'shipped',
    },
  },
};
export const ASK_FOR_ORDER = 'Call get_order with id A1.';
