import { canonicalJson } from '../../base/json/json.ts';
import type { TrialEvent } from '../../core/event.ts';

export const MOVE_KINDS = ['user', 'remark', 'call', 'result', 'answer', 'stop'] as const;

/** One thing that happened in a trial, without what differs between any two: ids, times and token counts. */
export interface Move {
  /** The agent's own turn, from 1. A subagent's moves bear the turn that started it. */
  turn: number;
  /** A `remark` is text beside a call. */
  kind: (typeof MOVE_KINDS)[number];
  text: string;
}

export interface Parting {
  turn: number;
  /** The first moves that differ. Null where that transcript has ended. */
  a: Move | null;
  b: Move | null;
}

/** Where two transcripts first differ, or null if they do not. The viewer runs this in the browser. */
export function partingTurn(eventsA: readonly TrialEvent[], eventsB: readonly TrialEvent[]): Parting | null {
  return partingOf(movesOf(eventsA), movesOf(eventsB));
}

/** A live model words its remarks anew each time, so they count only where nothing else differs. */
export function partingOf(a: readonly Move[], b: readonly Move[]): Parting | null {
  const deeds = (moves: readonly Move[]) => moves.filter(({ kind }) => kind !== 'remark');
  return firstUnlike(deeds(a), deeds(b)) ?? firstUnlike(a, b);
}

function firstUnlike(movesA: readonly Move[], movesB: readonly Move[]): Parting | null {
  for (let index = 0; index < Math.max(movesA.length, movesB.length); index++) {
    const [a = null, b = null] = [movesA[index], movesB[index]];
    if (a?.kind === b?.kind && a?.text === b?.text) continue;
    const turns = [a, b].flatMap((move) => move?.turn ?? []);
    // A stop bears the last turn that was played, which the other transcript shares.
    const isCutShort = a?.kind === 'stop' || b?.kind === 'stop';
    return { turn: isCutShort ? Math.max(...turns) : Math.min(...turns), a, b };
  }
  return null;
}

export function movesOf(events: readonly TrialEvent[]): Move[] {
  const moves: Move[] = [];
  let turn = 0;
  for (const event of events) {
    const isOwn = event.agent === undefined;
    const add = (kind: Move['kind'], text: string) => moves.push({ turn: Math.max(1, turn), kind, text });
    if (event.type === 'user_message') {
      moves.push({ turn: isOwn ? turn + 1 : turn, kind: 'user', text: event.text });
    } else if (event.type === 'model_call' && !event.purpose) {
      if (isOwn) turn = event.turn;
      const { text, calls } = event.message;
      if (text || calls.length === 0) add(calls.length > 0 ? 'remark' : 'answer', text);
      for (const { name, args } of calls) add('call', `${name} ${canonicalJson(args)}`);
    } else if (event.type === 'tool_call') {
      add('result', `${event.name} ${event.status}: ${event.output}`);
    } else if (event.type === 'agent_stop' && event.stop) {
      add('stop', event.stop);
    }
  }
  return moves;
}
