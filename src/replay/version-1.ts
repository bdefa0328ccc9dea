import { splitReasoning } from '../core/model/inline-reasoning.ts';
import type { ModelResult } from '../core/model/model.ts';
import type { SettingsLine, StepLine } from './cassette-format.ts';

/** Version 1 left some kinds of inline reasoning in a vendor's answer. */
export function upgradeLine(line: StepLine | SettingsLine): StepLine | SettingsLine {
  const reply = 'step' in line && line.step === 'model' ? (line.output as ModelResult | undefined) : undefined;
  // Only the stub's replies have no `raw`, and they stand as its script has them.
  if (!reply || !('message' in reply) || !reply.message.raw) return line;
  const { text, thinking } = splitReasoning(reply.message.text);
  const reasoning = reply.message.reasoning || thinking;
  return { ...line, output: { ...reply, message: { ...reply.message, text, ...(reasoning && { reasoning }) } } };
}
