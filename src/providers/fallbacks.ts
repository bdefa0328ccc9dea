import type { ModelReply, ModelRequest } from '../core/model/model.ts';
import type { HttpProvider } from '../core/model/provider.ts';
import type { StepContext } from '../core/step-context.ts';
import { ProviderError } from './provider-error.ts';

/** One attempt at a call. Throws `ProviderError` or `BudgetSpent`. */
export type Call = (request: ModelRequest, step: StepContext) => Promise<ModelReply>;

const MAX_FALLBACKS = 3;

/** Sends the provider's fallback for a request that the server rejects. A rejected request is not billed. */
export function withFallbacks(provider: HttpProvider, call: Call): Call {
  const attempt = (request: ModelRequest, step: StepContext, left: number): Promise<ModelReply> =>
    call(request, step).catch((error) => {
      const isRejected = error instanceof ProviderError && [400, 422].includes(error.details.status ?? 0);
      const next = isRejected && left > 0 && provider.fallback?.(request, error.message);
      if (!next) throw error;
      return attempt(next, step, left - 1);
    });
  return (request, step) => attempt(request, step, MAX_FALLBACKS);
}
