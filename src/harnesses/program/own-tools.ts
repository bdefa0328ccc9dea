import type { Agent } from '../../agent/agent.ts';
import { HarnessError } from '../../base/error.ts';
import { stringifyJson } from '../../base/json/json.ts';
import type { ToolDefinition } from '../../core/tool.ts';
import { objectOf } from '../../providers/fields.ts';
import type { ToolNames } from '../tool-names.ts';

const listed = (tools: readonly ToolDefinition[]) => tools.map(({ name }) => name).join(', ');

/** A program that never asks the gate may have no tool of its own that the gate could refuse. */
export function refuseUngated(offered: readonly ToolDefinition[], { gate }: Agent, names: ToolNames): void {
  const ruled = offered.filter(({ name }) => {
    const { high_impact, once } = gate.marksOf(name);
    return !names.served(name) && (high_impact || once || gate.decide(name, {}).decision !== 'allow');
  });
  if (ruled.length === 0) return;
  throw new HarnessError(
    `the policy cannot be enforced on the program's own tools (${listed(ruled)}); ` +
      'allow them outright, or move them into the suite',
  );
}

/**
 * A program's own tool would run for real in place of the suite's tool of that name, so the model is never offered
 * one. `hasConnected` says whether the program has been to the suite's MCP server.
 */
export function refuseNamesakes(
  offered: readonly ToolDefinition[],
  { tools }: Agent,
  names: ToolNames,
  hasConnected: boolean,
): void {
  const namesakes = offered.filter((tool) => {
    const ours = tools.definitions.find(({ name }) => tool.name === name || tool.name === name.replaceAll('-', '_'));
    if (!ours) return false;
    const hasTwin = offered.some((other) => other !== tool && names.served(other.name) === ours.name);
    return !hasConnected || hasTwin || !isCopyOf(tool, ours);
  });
  if (namesakes.length === 0) return;
  throw new HarnessError(
    `the program has tools of its own with the names of the suite's (${listed(namesakes)}), and would run them for ` +
      "real; have it list and call these at RETAKE_MCP_URL, or rename the suite's",
  );
}

/** An MCP client may shorten a definition or add to its description, but makes up no argument. */
function isCopyOf(offered: ToolDefinition, ours: ToolDefinition): boolean {
  // At any depth, since some clients merge `allOf` and `anyOf` into the top.
  const schema = stringifyJson(ours.input);
  const [theirText, ourText] = [offered.description.trim(), ours.description.trim()];
  return (
    Object.keys(objectOf(offered.input.properties)).every((key) => schema.includes(`${stringifyJson(key)}:`)) &&
    (theirText.includes(ourText) || ourText.includes(theirText))
  );
}
