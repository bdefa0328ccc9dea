import { shortHash } from '../base/hash.ts';
import { canonicalJson } from '../base/json/json.ts';
import type { MediaPart } from './content.ts';
import type { TrialEvent } from './event.ts';

export function isJudgeEvent(event: TrialEvent): boolean {
  return 'purpose' in event && event.purpose === 'judge';
}

/** What was said and done, in order, without timings, costs, ids, model names or judge calls. */
export function contentOf(events: readonly TrialEvent[]): Record<string, unknown>[] {
  return events.flatMap((event) => {
    const entry = entryOf(event);
    return entry ? { subagent: event.agent, ...entry } : [];
  });
}

/**
 * The same for a live trial and its replay. Labels are looked up by it, so it must never change: that is why it leaves
 * out the calls that a vendor ran, which version 1 had no events for.
 */
export function transcriptHash(events: readonly TrialEvent[]): string {
  return shortHash(canonicalJson(contentOf(events.filter((event) => event.type !== 'tool_call' || !event.server))));
}

function entryOf(event: TrialEvent): Record<string, unknown> | undefined {
  switch (event.type) {
    case 'agent_start': {
      const tools = event.tools.map(({ name, description, input }) => ({ name, description, input }));
      return { type: 'setup', system: event.system, tools };
    }
    case 'user_message':
      return { type: 'user', text: event.text };
    case 'model_call': {
      const { reasoning, commentary, text } = event.message;
      return event.purpose ? undefined : { type: 'agent', reasoning, commentary, text };
    }
    case 'tool_call':
      return { type: 'tool_call', name: event.name, args: event.args, status: event.status, result: event.output };
    case 'compact_boundary':
      return { type: 'compaction', summary: event.summary };
    case 'agent_stop':
      return { type: 'end', stop: event.stop, answer: event.answer };
    case 'outcome':
      return { type: 'outcome', state: event.outcome.state, files: event.outcome.files };
    default:
      return undefined;
  }
}

export function mediaOfEvents(events: readonly TrialEvent[]): MediaPart[] {
  const media: MediaPart[] = [];
  for (const event of events) {
    if ((event.type === 'user_message' || event.type === 'tool_call') && event.media) media.push(...event.media);
  }
  return media;
}
