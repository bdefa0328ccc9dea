import type { TrialEvent } from '../core/event.ts';
import { serverCallEvents } from '../core/model/server-calls.ts';

/** Version 1 kept the calls that a vendor ran only inside its replies. A resumed run may hold later transcripts too. */
export function upgradeEvents(events: TrialEvent[]): TrialEvent[] {
  if (events.some((event) => event.type === 'tool_call' && event.server)) return events;
  return events.flatMap((event): TrialEvent[] =>
    event.type === 'model_call' && event.purpose !== 'judge' && event.purpose !== 'user'
      ? [event, ...serverCallEvents(event)]
      : [event],
  );
}
