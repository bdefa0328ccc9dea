import { shortHash } from '../../base/hash.ts';
import { canonicalJson } from '../../base/json/json.ts';
import type { AgentStartEvent, TrialEvent } from '../../core/event.ts';
import { isJudgeEvent } from '../../core/transcript-content.ts';
import type { StoredRun } from '../../store/reader.ts';
import type { ReviewItem } from './review-queue.ts';

const WITHHELD = '[What differs between the variants is left out.]';

/** An item's transcript as its reviewer may see it. */
export async function blindTranscript(run: StoredRun, { hidden }: ReviewItem): Promise<TrialEvent[]> {
  const setups: AgentStartEvent[] = [];
  for (const peer of hidden.peers)
    setups.push(...(await run.events(peer)).filter((event) => event.type === 'agent_start'));
  return (await run.events(hidden.trial)).flatMap((event) => blindEvent(event, setups) ?? []);
}

/** Only the lines of the system prompt, and the tools, that this agent has in every variant. */
function sharedSetup(
  own: AgentStartEvent,
  setups: readonly AgentStartEvent[],
): Pick<AgentStartEvent, 'system' | 'tools'> {
  const roleOf = ({ agent, name }: AgentStartEvent) => agent && name;
  const others = setups.filter((other) => roleOf(other) === roleOf(own));
  if (others.every(({ system, tools }) => canonicalJson([system, tools]) === canonicalJson([own.system, own.tools]))) {
    return own;
  }
  const linesOf = ({ system }: AgentStartEvent) => (system ?? '').split('\n').filter((line) => line.trim());
  const shared = <Part>(partsOf: (setup: AgentStartEvent) => readonly Part[]) => {
    const theirs = others.map((other) => new Set(partsOf(other).map((part) => canonicalJson(part))));
    return partsOf(own).filter((part) => theirs.every((parts) => parts.has(canonicalJson(part))));
  };
  return { system: [...shared(linesOf), WITHHELD].join('\n'), tools: shared(({ tools }) => tools) };
}

/** Without the judge's calls, and without the names, costs and times that tell one model from another. */
function blindEvent(event: TrialEvent, setups: readonly AgentStartEvent[]): TrialEvent | undefined {
  if (isJudgeEvent(event)) return undefined;
  const atMs = 0;
  switch (event.type) {
    case 'agent_start': {
      const { system, tools } = sharedSetup(event, setups);
      const name = event.agent === undefined ? 'agent' : event.name;
      return { ...event, atMs, model: null, name, system, tools, callId: event.callId && shortHash(event.callId) };
    }
    case 'model_call': {
      const { type, turn, agent, purpose, finish } = event;
      const { raw: _, calls, ...said } = event.message;
      const message = { ...said, calls: calls.map((call) => ({ ...call, id: shortHash(call.id) })) };
      const unknown = { model: null, usage: null, costUsd: null };
      return { type, atMs, turn, agent, purpose, finish, message, durationMs: 0, ...unknown };
    }
    case 'tool_call':
      return { ...event, atMs, callId: shortHash(event.callId), durationMs: 0 };
    case 'agent_stop':
      return { type: event.type, atMs, agent: event.agent, stop: event.stop, answer: event.answer };
    case 'model_failure':
    case 'harness':
    case 'warning':
      return undefined;
    default:
      return { ...event, atMs };
  }
}
