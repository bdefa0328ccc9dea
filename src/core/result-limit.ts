import { plural } from '../base/text.ts';
import type { ToolResult } from './tool.ts';

/** A result is recorded whole, before it is cut for the model, so its size needs a bound of its own. */
const MAX_RESULT_CHARS = 16_000_000;

export function withinResultLimit(result: ToolResult): ToolResult {
  if (result.output.length <= MAX_RESULT_CHARS) return result;
  const [size, limit] = [result.output.length, MAX_RESULT_CHARS].map((chars) => plural(chars, 'character'));
  return {
    ...result,
    status: 'failed',
    media: undefined,
    output: `The tool ran, but its result has ${size}, past the limit of ${limit}.`,
  };
}
