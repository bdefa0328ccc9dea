import type { JsonObject } from '../base/json/json.ts';
import type { ModelReply } from '../core/model/model.ts';
import { objectsOf } from './fields.ts';
import { ProviderError } from './provider-error.ts';

/** An empty reply is billed a few tokens for its start and end markers. */
const MAX_TOKENS_OF_EMPTY_REPLY = 12;

/** Checks a reply that claims a normal end against its token count. Throws `ProviderError` if its content was lost. */
export function checkFinish(reply: ModelReply, request: JsonObject): ModelReply {
  const { finish, usage, reasoningTokens = 0 } = reply;
  if (finish !== 'done' || !usage) return reply;
  // llama.cpp's Responses says `completed` for a reply that this limit cut off.
  if (usage.output === request.max_output_tokens) {
    const { vendorFinish: _, ...rest } = reply;
    return { ...rest, finish: 'truncated' };
  }
  const written = usage.output - reasoningTokens;
  if (written > MAX_TOKENS_OF_EMPTY_REPLY && isEmpty(reply)) {
    throw new ProviderError(
      'rejected',
      `the server counted ${written} output tokens but sent an empty reply; ` +
        "it probably cannot parse this model's output (llama.cpp: --chat-template-file)",
    );
  }
  return reply;
}

function isEmpty({ message: { text, commentary, reasoning, calls, raw } }: ModelReply): boolean {
  // Encrypted reasoning and the vendor's own tools take tokens too.
  const hasOtherBlocks = objectsOf(raw?.content).some(({ type }) => type !== 'text' && type !== 'message');
  return !text && !commentary && !reasoning && calls.length === 0 && !hasOtherBlocks;
}
