import type { Json } from '../../base/json/json.ts';
import type { Usage } from '../../core/model/usage.ts';
import { countOf, objectOf, textOf } from '../../providers/fields.ts';
import type { Ending } from '../conversation.ts';

/** Codex's input includes what was cached, and its output the reasoning. */
export function codexUsage(reported: Json | undefined): Usage | null {
  const counts = objectOf(reported);
  const input = countOf(counts.input_tokens);
  if (input === undefined) return null;
  return {
    input,
    output: countOf(counts.output_tokens) ?? 0,
    cache_read: countOf(counts.cached_input_tokens) ?? 0,
    cache_write: countOf(counts.cache_write_input_tokens) ?? 0,
  };
}

export function codexFailure(error: Json | undefined): Ending {
  const { message, codex_error_info } = objectOf(error);
  const detail = textOf(message);
  if (codex_error_info === 'session_budget_exceeded' || detail === 'budget reached')
    return { stop: 'error_max_tokens', detail };
  const isOverflow =
    codex_error_info === 'context_window_exceeded' || /ran out of room in the model's context/.test(detail);
  return { stop: isOverflow ? 'error_context_overflow' : 'error_during_execution', detail };
}
