import * as z from 'zod';
import { isRecord } from '../base/json/json.ts';
import { splitReasoning } from '../core/model/inline-reasoning.ts';
import type { ModelResult } from '../core/model/model.ts';
import type { SettingsLine, StepLine } from './cassette-format.ts';

export function upgradeLine(line: StepLine | SettingsLine): StepLine | SettingsLine {
  if (!('step' in line)) return line;
  return line.step === 'model' ? withReasoningApart(line) : asGraderCommand(line);
}

const graderCommand = z.object({
  step: z.literal('tool'),
  input: z.object({ key: z.string(), args: z.object({ command: z.string() }) }),
  output: z.object({ exitCode: z.int(), output: z.string() }).optional(),
});

/** Version 1 stored a `command` grader's result as a tool call, and a timeout without its deadline. */
function asGraderCommand(line: StepLine): StepLine {
  const old = isRecord(line.input) && 'key' in line.input && graderCommand.safeParse(line).data;
  if (!old) return line;
  const input = { command: old.input.args.command, key: old.input.key };
  // The deadline is part of the key, so a timeout holds for any request that has that key.
  return { ...line, step: 'command', input, output: old.output, ms: old.output ? 0 : Number.POSITIVE_INFINITY };
}

/** Version 1 left some kinds of inline reasoning in a vendor's answer. */
function withReasoningApart(line: StepLine): StepLine {
  const reply = line.output as ModelResult | undefined;
  // Only the stub's replies have no `raw`, and they stand as its script has them.
  if (!reply || !('message' in reply) || !reply.message.raw) return line;
  const { text, thinking } = splitReasoning(reply.message.text);
  const reasoning = reply.message.reasoning || thinking;
  return { ...line, output: { ...reply, message: { ...reply.message, text, ...(reasoning && { reasoning }) } } };
}
