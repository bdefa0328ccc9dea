import * as z from 'zod';
import { moduleRefSchema, pathSchema } from './parts.ts';

const nameSchema = z.enum(['claude-code', 'codex']);

const programSchema = z
  .strictObject({
    name: nameSchema.optional().describe('The harness to run, or the one that `command` or `module` is built on.'),
    args: z.array(z.string()).optional().describe('More arguments for the program of `name`.'),
    command: z
      .array(z.string())
      .min(1)
      .optional()
      .describe('A program and its arguments. It reads the prompt on standard input and prints the answer.'),
    module: moduleRefSchema.optional().describe('A TypeScript or JavaScript function from the task to the answer.'),
    read: z.array(pathSchema('folder')).optional().describe('More folders of the project that the program needs.'),
  })
  .superRefine(({ name, args, command, module }, context) => {
    const problem = (path: string[], message: string) => context.addIssue({ code: 'custom', path, message });
    if (!name && !command && !module) problem([], 'give `name`, `command` or `module`');
    if (command && module) problem(['module'], 'use `command` or `module`, not both');
    if (args && (command || module)) problem(['args'], '`args` goes with `name` alone');
    if (name === 'codex' && (command || module)) problem(['name'], 'only claude-code takes a `command` or `module`');
  });
export type ProgramSpec = z.infer<typeof programSchema>;

const suppliedSchema = z.strictObject({
  agent: moduleRefSchema.describe('A module that exports an `Agent`, which reports its own events.'),
});

export const harnessSchema = z
  .union([z.enum(['reference', 'managed-agents', ...nameSchema.options]), programSchema, suppliedSchema])
  .optional()
  .describe("What runs the agent's loop. Default: reference, Retake's own.");
export type HarnessSpec = z.infer<typeof harnessSchema>;

/** The program that runs the loop. Undefined where none on this machine does. */
export function programOf(harness: HarnessSpec): ProgramSpec | undefined {
  if (typeof harness === 'object') return 'agent' in harness ? undefined : harness;
  const name = nameSchema.options.find((one) => one === harness);
  return name && { name };
}

/** The module of an `Agent` that the user supplies. */
export function agentModuleOf(harness: HarnessSpec): string | undefined {
  return typeof harness === 'object' && 'agent' in harness ? harness.agent : undefined;
}

/** Whether another program runs the agent's loop, and with it tools that no journal stands in front of. */
export function isForeign({ harness = 'reference', app }: { harness?: unknown; app?: unknown }): boolean {
  return harness !== 'reference' || app !== undefined;
}
