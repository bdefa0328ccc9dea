import type { UserMessageEvent } from './event.ts';
import type { AgentTranscript, Turn, TurnEvents } from './turns.ts';

/** One reply of the script that would play a transcript again. */
export interface ScriptedReply {
  /** Absent for an empty reply, added where the user spoke between tool calls: a task's user speaks only after an answer. */
  turn?: Turn;
  /** The reply has no tool calls, and yet the agent continued without a user message. */
  goesOn: boolean;
}

/** A transcript in the shape of a task: the user speaks first, and then only when the agent has answered. */
export interface Dialogue {
  prompt: string;
  followUps: string[];
  replies: ScriptedReply[];
}

/** Subagents are left out, as is a last user message that got no reply. */
export function dialogueOf({ opening, turns }: AgentTranscript): Dialogue {
  const dialogue: Dialogue = { prompt: saidIn(opening), followUps: [], replies: [] };
  for (const [index, turn] of turns.entries()) {
    const isLast = index === turns.length - 1;
    const said = isLast ? '' : saidIn(turn);
    const hasCalls = turn.calls.length > 0;
    dialogue.replies.push({ turn, goesOn: !hasCalls && !said && !isLast });
    if (said && hasCalls) dialogue.replies.push({ goesOn: false });
    if (said) dialogue.followUps.push(said);
  }
  return dialogue;
}

function saidIn({ others }: TurnEvents): string {
  return others
    .filter((event): event is UserMessageEvent => event.type === 'user_message' && event.from !== 'harness')
    .flatMap(({ text }) => text || [])
    .join('\n\n');
}
