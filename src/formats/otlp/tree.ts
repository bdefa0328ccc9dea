import { textOf } from '../../providers/fields.ts';
import { attribute, usageOf } from './content.ts';
import type { Span } from './spans.ts';

/** The model and tool spans of one agent, in order. */
export interface AgentSpans {
  span: Span | undefined;
  steps: Span[];
  subagents: { agent: AgentSpans; tool: Span | undefined }[];
}

const kindOf = (span: Span) =>
  textOf(
    attribute(span, 'gen_ai.operation.name', 'openinference.span.kind', 'traceloop.span.kind', 'ai.operationId'),
  ).toLowerCase();
export const isTool = (span: Span) => /^((execute_)?tool|ai\.toolcall)$/.test(kindOf(span));
const isAgent = (span: Span) => /^(invoke_)?agent$/.test(kindOf(span));
const isChat = (span: Span) => /^(chat|text_completion|generate_content|llm)$/.test(kindOf(span));
const isCounted = (span: Span) => usageOf(span) !== null && !kindOf(span).startsWith('embedding');

/** Sorts one trace's spans into the agent and its subagents. Nothing, for a trace in which no agent took part. */
export function agentTree(given: readonly Span[]): AgentSpans | undefined {
  // Retake's own spans are written in order, and may share a start time.
  const isOurs = given.some((span) => 'retake.trial' in span.attributes);
  const spans = isOurs ? given : given.toSorted((a, b) => (a.from ?? 0) - (b.from ?? 0));
  const ancestors = ancestry(spans);
  const above = (some: readonly Span[]) => new Set(some.flatMap(ancestors));

  // Several layers may report one call, and agents report sums: only the innermost count is a call.
  const counted = spans.filter(isCounted);
  const outer = above(counted);
  const withUsage = new Set(counted.filter((span) => !outer.has(span)));
  const chats = spans.filter(
    (span) => isChat(span) && !outer.has(span) && !ancestors(span).some((one) => withUsage.has(one) && !isAgent(one)),
  );
  const outerChats = above(chats);
  const models = new Set([...withUsage, ...chats.filter((span) => !outerChats.has(span))]);
  const tools = spans.filter(isTool);
  const steps = spans.filter((span) => models.has(span) || isTool(span));
  if (steps.length === 0 && !spans.some(isAgent)) return undefined;

  const ownerOf = (span: Span) => ancestors(span).find(isAgent);
  const active = new Set([...models].map(ownerOf));
  const main: AgentSpans = {
    span: spans.find((span) => isAgent(span) && active.has(span)) ?? spans.find(isAgent),
    steps: [],
    subagents: [],
  };
  const agents = new Map<Span | undefined, AgentSpans>([[undefined, main]]);

  /** A handoff: an agent span outside any tool call or active agent continues the same conversation. */
  function agentOf(span: Span | undefined): AgentSpans {
    const known = agents.get(span);
    if (known || !span) return known ?? main;
    agents.set(span, main);
    const covers = (tool: Span) =>
      (tool.from ?? 0) <= (span.from ?? -1) && (span.at ?? 0) <= (tool.at ?? -1) && !ancestors(tool).includes(span);
    const tool = ancestors(span).find(isTool) ?? (isOurs ? undefined : tools.findLast(covers));
    const boss = tool ? ownerOf(tool) : ancestors(span).find((one) => active.has(one));
    if (!tool && !boss) return main;
    const agent: AgentSpans = { span, steps: [], subagents: [] };
    agentOf(boss).subagents.push({ agent, tool });
    agents.set(span, agent);
    return agent;
  }
  for (const step of steps) agentOf(ownerOf(step)).steps.push(step);
  return main;
}

/** Whether some span names a tool, and yet is none that we read as a call, nor lies within or around one. */
export function hasUnreadTool(spans: readonly Span[]): boolean {
  const ancestors = ancestry(spans);
  const around = new Set(spans.filter(isTool).flatMap(ancestors));
  const namesTool = (span: Span) =>
    attribute(span, 'gen_ai.tool.name', 'tool.name') !== undefined ||
    span.attributes['mcp.method.name'] === 'tools/call';
  return spans.some((span) => namesTool(span) && !around.has(span) && ![span, ...ancestors(span)].some(isTool));
}

/** A span's ancestors, the nearest first. */
function ancestry(spans: readonly Span[]): (span: Span) => Span[] {
  const byId = new Map(spans.filter(({ id }) => id).map((span) => [span.id, span]));
  return (span) => {
    const found = new Set([span]);
    for (const { parentId } of found) found.add(byId.get(parentId) ?? span);
    return [...found].slice(1);
  };
}
