import type { UserMessageEvent } from './event.ts';
import type { Stretch, Tape, Turn } from './turns.ts';

export interface Cue {
  /** Absent for an empty answer that makes room for a user who spoke while the agent was at work. */
  turn?: Turn;
  /** The reply calls nothing, and yet the agent went on unasked. */
  goesOn: boolean;
}

/** A transcript in the shape of a task: the user speaks first, and then only when the agent has answered. */
export interface Dialogue {
  prompt: string;
  followUps: string[];
  cues: Cue[];
}

/** Subagents are left out, as is a last user message that got no reply. */
export function dialogueOf({ opening, turns }: Tape): Dialogue {
  const dialogue: Dialogue = { prompt: saidIn(opening), followUps: [], cues: [] };
  for (const [index, turn] of turns.entries()) {
    const isLast = index === turns.length - 1;
    const said = isLast ? '' : saidIn(turn);
    const hasCalls = turn.calls.length > 0;
    dialogue.cues.push({ turn, goesOn: !hasCalls && !said && !isLast });
    if (said && hasCalls) dialogue.cues.push({ goesOn: false });
    if (said) dialogue.followUps.push(said);
  }
  return dialogue;
}

function saidIn({ others }: Stretch): string {
  return others
    .filter((event): event is UserMessageEvent => event.type === 'user_message' && event.from !== 'harness')
    .flatMap(({ text }) => text || [])
    .join('\n\n');
}
