import * as z from 'zod';
import type { Env } from '../run.ts';
import { jsonObjectSchema, pathSchema, secondsSchema } from './parts.ts';
import { toolNameSchema } from './tool.ts';

const FROM_ENV = `\${NAME} is taken from your environment.`;
const texts = z.record(z.string(), z.string());

const mcpServerSchema = z
  .strictObject({
    command: z.string().min(1).optional().describe('The program of a stdio server. Each trial starts its own.'),
    args: z.array(z.string()).optional().describe("<workspace> stands for the trial's workspace."),
    env: texts.optional().describe(`Variables for the program. ${FROM_ENV}`),
    cwd: pathSchema('folder').optional().describe("Where the program starts. Default: the suite's folder."),
    url: z.string().min(1).optional().describe('The address of a Streamable HTTP server.'),
    headers: texts.optional().describe(`Sent with each request. ${FROM_ENV}`),
    tools: z.array(z.string()).optional().describe("The server's tools that the agent gets. Default: all."),
    prefix: toolNameSchema.optional().describe("Put before the name of each of the server's tools."),
    answers: jsonObjectSchema.optional().describe('By field, for a server that asks for input during a call.'),
    start_timeout_seconds: secondsSchema.optional().describe('Default 30.'),
  })
  .superRefine((spec, context) => {
    const problem = (path: string[], message: string) => context.addIssue({ code: 'custom', path, message });
    if (!spec.command === !spec.url) return problem([], 'give one of `command` and `url`');
    for (const key of spec.url ? (['args', 'env', 'cwd'] as const) : (['headers'] as const)) {
      if (spec[key]) problem([key], `\`${key}\` goes with \`${spec.url ? 'command' : 'url'}\``);
    }
  });
export type McpServerSpec = z.infer<typeof mcpServerSchema>;

export const mcpSchema = z.record(toolNameSchema, mcpServerSchema).optional().describe('MCP servers, by name.');

export function fillVariables(text: string, env: Env, unset: (name: string) => string): string {
  return text.replace(/\$\{([A-Za-z_]\w*)\}/g, (_, name: string) => env[name] ?? unset(name));
}
