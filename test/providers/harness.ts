import { liveModel } from '../../src/providers/provider-model.ts';
import { modelServer } from '../support/model-server.ts';

export const PROTOCOLS = ['anthropic', 'openai', 'openai-chat'];
export const MODES = PROTOCOLS.flatMap((protocol) => [false, true].map((stream) => ({ protocol, stream })));
export const QUICK = { backoffMs: 1, stallMs: 60_000 };

export const user = (text) => ({ role: 'user', text });
export const resultOf = ({ id, name }, text = 'ok', isError = false) => ({
  role: 'tool',
  callId: id,
  name,
  text,
  isError,
});
export const lookup = { name: 'lookup', description: 'Look up.', input: { type: 'object', properties: {} } };

/** A step that notes what was kept off its clock. */
export function testStep(signal = new AbortController().signal) {
  const step = {
    signal,
    passedMs: 0,
    waits: 0,
    pass: (ms) => {
      step.passedMs += ms;
    },
    offClock: (wait) => {
      step.waits++;
      return wait;
    },
  };
  return step;
}

/** A live model in front of a loopback server. `ask` takes the parts of a request that matter to the test. */
export async function served(spec, handler, retryOptions = QUICK) {
  const server = await modelServer(handler);
  return { ...server, ask: asker(spec, server.env, retryOptions) };
}

export function asker(spec, env, retryOptions = QUICK) {
  const model = liveModel(spec, env, retryOptions);
  return async (request = {}, step = testStep()) =>
    model.call({ model: spec.id, params: spec.params, tools: [], messages: [user('Hi')], ...request }, step);
}
