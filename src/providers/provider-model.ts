import { type JsonObject, mapStrings } from '../base/json/json.ts';
import { clip } from '../base/text.ts';
import type { Model, ModelFailure, ModelReply, ModelRequest } from '../core/model/model.ts';
import type { Env } from '../core/run.ts';
import { createRedactor, findSecrets } from '../core/secrets/redact.ts';
import { isJev, type ModelSpec } from '../core/spec/model.ts';
import { type Attempt, attemptCall } from './attempt.ts';
import { type Endpoint, endpointOf, endpointProblems, keyAdvice } from './endpoint.ts';
import { checkFinish } from './finish-check.ts';
import type { SdkClient } from './http/client.ts';
import { exchange } from './http/exchange.ts';
import { findPricer, type Pricer } from './prices.ts';
import { WIRES } from './registry.ts';
import { splitModelId } from './requests.ts';
import { DEFAULT_PATIENCE, type Patience, Retrier } from './retry.ts';
import { setupWarnings } from './setup-warnings.ts';
import { jevWire } from './typesafe/client.ts';

export { endpointProblems };

interface Connection {
  client: SdkClient;
  pricer: Pricer | undefined;
}

const MAX_MESSAGE_CHARS = 600;

/** A model behind a vendor's API, for any number of trials at once. Nothing is loaded until the first call. */
export function liveModel(spec: ModelSpec, env: Env, patience: Patience = DEFAULT_PATIENCE): Model {
  const wire = isJev(spec) ? jevWire : WIRES[splitModelId(spec.id).protocol];
  const options = { stream: spec.stream ?? false, chain: spec.previous_response_id ?? false };
  const endpoint = endpointOf(spec, env);
  const [problem] = endpointProblems(spec, env);
  const retrier = new Retrier(spec.retries, patience.backoffMs);
  let connecting: Promise<Connection> | undefined;
  let connection: Connection | undefined;

  function readReply(body: JsonObject, request: ModelRequest, turn: number): ModelReply {
    const reply = wire.readReply(body, turn);
    if (options.chain && reply.message.raw && reply.responseId) reply.message.raw.responseId = reply.responseId;
    const warnings = setupWarnings(request, reply);
    if (warnings.length > 0) reply.warnings = warnings;
    return reply;
  }

  return {
    spec,
    async call(request, step) {
      if (problem) return { failure: { kind: 'unreachable', message: problem } };
      // A reply that is not streamed is silent for as long as the model thinks.
      connecting ??= connect(spec, endpoint, options.stream ? stallMsOf(spec, patience) : 0);
      connection ??= await step.offClock(connecting);
      const { client, pricer } = connection;
      // Half a surrogate pair is not Unicode, and vendors refuse the whole request for it.
      const body = mapStrings(wire.requestBody(request, options), (text) => text.toWellFormed());
      const turn = request.messages.filter(({ role }) => role === 'assistant').length + 1;
      const attempt: Attempt = {
        wire,
        pricer,
        body,
        turn,
        send: (sent, received) => exchange(client, wire, sent, received, step.signal),
        read: (answer, sent) => checkFinish(readReply(answer, request, turn), sent),
      };
      const result = await retrier.run(() => attemptCall(attempt, step), step);
      return 'failure' in result ? { failure: explain(result.failure, spec, endpoint, env) } : result;
    },
  };
}

export function stallMsOf({ stall_seconds = 0 }: ModelSpec, patience = DEFAULT_PATIENCE): number {
  return Math.ceil(stall_seconds * 1000) || patience.stallMs;
}

async function connect(spec: ModelSpec, endpoint: Endpoint, stallMs: number): Promise<Connection> {
  const [sdk, pricer] = await Promise.all([
    splitModelId(spec.id).protocol === 'anthropic' ? import('./http/anthropic.ts') : import('./http/openai.ts'),
    findPricer(spec.id, endpoint.url),
  ]);
  return { client: sdk.connect(endpoint, stallMs), pricer };
}

export function explain(failure: ModelFailure, spec: ModelSpec, endpoint: Endpoint, env: Env): ModelFailure {
  const { url, urlSource, keyVariable, proxy } = endpoint;
  // Servers echo keys. They go before the message is cut, since half a key would no longer be found.
  const redactor = createRedactor(findSecrets(env, { urls: [url], variables: keyVariable ? [keyVariable] : [] }));
  const said = clip(redactor.text(failure.message).replace(/\s+/g, ' '), MAX_MESSAGE_CHARS);
  const advice: Partial<Record<ModelFailure['kind'], string>> = {
    auth: ` (${keyAdvice(keyVariable)})`,
    unreachable: ` (check ${urlSource}${proxy ? `, ${proxy.variable}` : ''} and the server at ${new URL(url).origin})`,
  };
  return { ...failure, message: `${spec.id}: ${said}${advice[failure.kind] ?? ''}` };
}
