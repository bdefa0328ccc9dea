import { unwrap } from '../grade.ts';
import type { GraderSpec } from '../schema.ts';

const nameOf = (call: string | { tool: string }) => (typeof call === 'string' ? call : call.tool);

/** The names of tools that a grader looks for. */
export function toolsNamedBy(spec: GraderSpec): string[] {
  const { attempted, executed, denied, sequence = [], at_most, harness } = unwrap(spec).inner;
  const steps = Array.isArray(sequence) ? sequence : sequence.calls;
  const gated = harness?.data?.tool;
  return [
    ...[attempted ?? [], steps, executed ?? [], denied ?? []].flat().map(nameOf),
    ...Object.keys(typeof at_most?.tool_calls === 'object' ? at_most.tool_calls : {}),
    ...(typeof gated === 'string' ? [gated] : []),
  ];
}
