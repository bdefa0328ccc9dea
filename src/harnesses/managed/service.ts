import { Agents } from '@anthropic-ai/sdk/resources/beta/agents/agents';
import { Environments } from '@anthropic-ai/sdk/resources/beta/environments/environments';
import { Sessions } from '@anthropic-ai/sdk/resources/beta/sessions/sessions';
import { markLongIntegers } from '../../base/json/integers.ts';
import { markingFetch } from '../../base/json/integers-stream.ts';
import type { ModelFailure } from '../../core/model/model.ts';
import type { Env } from '../../core/run.ts';
import type { ModelSpec } from '../../core/spec/model.ts';
import { anthropicClient } from '../../providers/anthropic/sdk.ts';
import { endpointOf } from '../../providers/endpoint.ts';
import { asProviderError } from '../../providers/http/failures.ts';
import { transportFor } from '../../providers/http/transport.ts';
import { findPricer, type Pricer } from '../../providers/prices.ts';
import { ProviderError } from '../../providers/provider-error.ts';
import { explain } from '../../providers/provider-model.ts';
import { DEFAULT_RETRY_OPTIONS, Retrier } from '../../providers/retry.ts';

/** How long a request may take, and a stream stay silent before it is opened afresh. */
export const PATIENCE_MS = 30_000;
/** Statuses which say that a request had no effect. */
const TURNED_AWAY: unknown[] = [429, 503, 529];

/** The SDK would round a long integer in a call's arguments. `Feed` restores it. */
const markCalls = (json: string) => (json.includes('tool_use"') ? markLongIntegers(json) : json);

/** The Managed Agents API of one endpoint, for any number of trials at once. */
export interface Service {
  agents: Agents;
  environments: Environments;
  sessions: Sessions;
  pricer: Pricer | undefined;
  /** Tries again after a transient failure. Throws `ProviderError`. */
  persist<T>(attempt: () => Promise<T>, signal: AbortSignal): Promise<T>;
  explain(error: unknown): ModelFailure;
}

export async function openService(spec: ModelSpec, env: Env): Promise<Service> {
  const endpoint = endpointOf(spec, env);
  const fetch = markingFetch(markCalls, transportFor(endpoint, 0));
  const client = anthropicClient(endpoint, fetch, { timeout: PATIENCE_MS, streamIdleTimeout: PATIENCE_MS });
  const retrier = new Retrier(spec.retries, DEFAULT_RETRY_OPTIONS.backoffMs);
  return {
    agents: new Agents(client),
    environments: new Environments(client),
    sessions: new Sessions(client),
    pricer: await findPricer(spec.id, endpoint.url),
    async persist(attempt, signal) {
      const result = await retrier.run(
        async () => ({ value: await attempt().catch((error) => Promise.reject(asProviderError(error))) }),
        // The agent works on while we wait, so the wait stays on the trial's clock.
        { signal, pass() {}, offClock: (wait) => wait },
      );
      if ('value' in result) return result.value;
      throw new ProviderError(result.failure.kind, result.failure.message);
    },
    explain(error) {
      const { kind, message } = asProviderError(error);
      return explain({ kind, message }, spec, endpoint, env);
    },
  };
}

/** For a request that must not take effect twice: it is tried again only where it is known to have had none. */
export function once<T>(service: Service, request: () => Promise<T>, signal: AbortSignal): Promise<T> {
  const attempt = () =>
    request().catch((thrown) => {
      const error = asProviderError(thrown);
      const mayHaveWorked =
        error.kind === 'transient' ? !TURNED_AWAY.includes(error.details.status) : /timed out/.test(error.message);
      throw mayHaveWorked ? new ProviderError('rejected', error.message) : error;
    });
  return service.persist(attempt, signal);
}
