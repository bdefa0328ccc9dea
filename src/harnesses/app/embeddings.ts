import { describeError, HarnessError } from '../../base/error.ts';
import type { HttpOutcome } from '../../core/journal.ts';
import type { Env } from '../../core/run.ts';
import { endpointOf, endpointProblems } from '../../providers/endpoint.ts';
import { urlOf } from '../../providers/http/post.ts';
import { transportFor } from '../../providers/http/transport.ts';

const SPEC = { id: 'openai/embeddings' };

/** Sent from here, since the app has no real key. */
export async function embed(body: string, env: Env, signal: AbortSignal): Promise<HttpOutcome> {
  const [problem] = endpointProblems(SPEC, env);
  if (problem) throw new HarnessError(problem);
  const endpoint = endpointOf(SPEC, env);
  const { key } = endpoint;
  const type = { 'content-type': 'application/json' };
  const headers = { ...type, ...(key && { authorization: `Bearer ${key}` }), ...endpoint.headers };
  try {
    const reply = await transportFor(endpoint, 0)(urlOf(endpoint, '/embeddings'), {
      method: 'POST',
      headers,
      body,
      signal,
    });
    return { status: reply.status, headers: Object.entries(type), text: await reply.text() };
  } catch (error) {
    throw new HarnessError(`the request for embeddings failed: ${describeError(error)}`);
  }
}
