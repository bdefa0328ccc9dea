import type { JsonObject } from '../../base/json/json.ts';
import type { Message } from '../../core/model/message.ts';
import type { ModelRequest } from '../../core/model/model.ts';
import { portableSchema } from './tool-schema.ts';

const CONTINUE: Message = { role: 'user', text: 'Continue.' };

/** The request without what every vendor refuses. */
export function portableRequest(request: ModelRequest): ModelRequest {
  return {
    ...request,
    params: paramsOf(request),
    tools: request.tools.map((tool) => ({ ...tool, input: portableSchema(tool.input) })),
    messages: request.messages.flatMap(portableMessage),
  };
}

/** Settings about tools are refused in a request that has none, such as a compaction's. */
function paramsOf({ params = {}, tools }: ModelRequest): JsonObject {
  if (tools.length > 0 || params.tools || params.mcp_servers) return params;
  const { tool_choice: _, parallel_tool_calls: __, ...rest } = params;
  return rest;
}

function portableMessage(message: Message, index: number, all: readonly Message[]): Message[] {
  if (message.role === 'user' && !message.media && !message.text.trim()) return [{ ...message, text: '(empty)' }];
  if (message.role !== 'assistant' || message.calls.length > 0 || message.raw) return [message];
  // A fork can end on another harness's reply, which a vendor takes for a prefill. Later requests keep the addition,
  // since the signed reasoning of the vendor's own reply is bound to it.
  const next = all[index + 1];
  return !next || (next.role === 'assistant' && next.raw) ? [message, CONTINUE] : [message];
}
