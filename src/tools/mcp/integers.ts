import { markLongIntegers } from '../../base/json/integers.ts';

/** In other messages the MCP client wants plain numbers, and none of those reaches a model. */
const HOLDS_FREE_JSON = /"(structuredContent|inputSchema)"/;

export function markMessage(json: string): string {
  return HOLDS_FREE_JSON.test(json) ? markLongIntegers(json) : json;
}
