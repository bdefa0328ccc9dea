import { stringifyJson } from '../../base/json/json.ts';
import type { ModelRequest } from '../../core/model/model.ts';

/** How servers name structured output when they refuse it. */
export const ABOUT_OUTPUT =
  /response[_ ]format|json[_ ](schema|object|mode)|output[_ ]format|output_config|text\.format|structured[_ ]output/i;

/** Asks for the output schema in words. Whoever reads the reply checks it either way. */
export function outputInPrompt({ output, ...request }: ModelRequest): ModelRequest {
  if (!output) return request;
  const ask = `Reply with nothing but JSON that fits this JSON Schema: ${stringifyJson(output.schema)}`;
  return { ...request, system: [request.system, ask].filter(Boolean).join('\n\n') };
}

/** The fallback for a server that has no structured output. */
export function withOutputInPrompt(request: ModelRequest, message: string): ModelRequest | undefined {
  return request.output && ABOUT_OUTPUT.test(message) ? outputInPrompt(request) : undefined;
}
