import type { AgentStartEvent, ToolCallEvent } from '../core/event.ts';
import type { FileChange } from '../core/tool.ts';
import type { Conversation } from './conversation.ts';
import type { Scope } from './scope.ts';
import type { ToolCatalog } from './tool-catalog.ts';

/** What an agent shares with its subagents, besides the budget. */
export interface TrialState {
  /** Unique to this trial. */
  key: string;
  /** All that the user has asked for. */
  requests: string[];
  /** Calls to run-once tools by idempotency key, each with its result once that is known. */
  onceCalls: Map<string, ToolCallEvent | undefined>;
  subagentsStarted: number;
  /** Called with what each call changed in the workspace, live and on replay. */
  noteChanges?: ((changes: readonly FileChange[]) => void) | undefined;
}

/** The parts of one agent in one trial. */
export interface Agent extends Scope {
  name: string;
  system: string | undefined;
  trial: TrialState;
  tools: ToolCatalog;
  conversation: Conversation;
  /** A subagent's place in the trial, and its own cap. */
  origin?: Pick<AgentStartEvent, 'callId' | 'parent'>;
  maxTurns?: number | undefined;
  /** Asked when the model stops. True when the conversation has been given more to answer. */
  goesOn?: ((answer: string) => Promise<boolean>) | undefined;
}
