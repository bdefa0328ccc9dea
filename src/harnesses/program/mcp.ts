import { createMcpHandler, Server } from '@modelcontextprotocol/server';
import {
  markLongIntegers,
  restoreLongIntegers,
  unmarkLongIntegers,
  withMarkedIntegers,
} from '../../base/json/integers.ts';
import { lineMarker } from '../../base/json/integers-stream.ts';
import type { JsonObject } from '../../base/json/json.ts';
import { VERSION } from '../../base/version.ts';
import type { ToolDefinition } from '../../core/tool.ts';
import { objectOf } from '../../providers/fields.ts';
import { SERVER_NAME } from '../adapters/harness.ts';
import type { Incoming } from './gateway.ts';

type Call = (name: string, args: JsonObject) => Promise<{ status: string; output: string }>;

/** Offers the suite's tools over Streamable HTTP. Arguments are left for the registry to check. */
export function mcpRoute(tools: readonly ToolDefinition[], call: Call): (incoming: Incoming) => Promise<void> {
  const handler = createMcpHandler(() => {
    const server = new Server({ name: SERVER_NAME, version: VERSION }, { capabilities: { tools: {} } });
    server.setRequestHandler('tools/list', () => ({
      tools: tools.map(({ name, description, input }) => ({
        name,
        description,
        inputSchema: withMarkedIntegers({ properties: {}, ...input, type: 'object' as const }),
      })),
    }));
    server.setRequestHandler('tools/call', async ({ params }) => {
      const { status, output } = await call(params.name, restoreLongIntegers(objectOf(params.arguments)));
      return { content: [{ type: 'text', text: output }], isError: status !== 'ok' };
    });
    return server;
  });

  return async ({ headers, text, response }) => {
    const pairs = Object.entries(headers).map(([name, value]): [string, string] => [name, String(value)]);
    const answer = await handler.fetch(
      new Request('http://127.0.0.1/mcp', { method: 'POST', headers: pairs, body: markLongIntegers(text) }),
    );
    response.writeHead(answer.status, Object.fromEntries(answer.headers));
    const unmark = lineMarker(unmarkLongIntegers);
    for await (const piece of answer.body?.pipeThrough(new TextDecoderStream()) ?? []) response.write(unmark(piece));
    // The last line may have no end, and the one that frees it is not sent.
    response.end(unmark('\n').slice(0, -1));
  };
}
