import type { Json, JsonObject } from '../base/json/json.ts';
import type { Emit, HarnessEvent } from '../core/event.ts';
import type { Journal } from '../core/journal.ts';
import type { Model } from '../core/model/model.ts';
import type { ModelSpec } from '../core/spec/model.ts';
import type { CommandResult } from '../core/spec/workspace.ts';
import type { StepContext } from '../core/step-context.ts';
import type { CallStatus, Tool, ToolDefinition } from '../core/tool.ts';
import type { Budget } from './budget.ts';
import type { Limits } from './limits.ts';
import type { Parts } from './parts/schema.ts';
import type { Marked } from './policy/decision.ts';
import type { Gate } from './policy/permission-gate.ts';

/** One trial's outside world. It is called only inside journal steps, so never on replay. */
export interface World {
  /** Builds nothing until the model is called. */
  model(spec: ModelSpec): Model;
  callModule(module: string, input: JsonObject, step: StepContext): Promise<Json>;
  runCommand(command: string, step: StepContext): Promise<CommandResult>;
  readFile(path: string): Promise<string | null>;
  today(): string;
}

/** What every part (memory, guard, hooks and so on) needs of its agent. */
export interface Scope {
  /** A subagent's id; undefined for the agent itself. */
  id: string | undefined;
  /** The turn in progress. */
  turn: number;
  model: Model;
  parts: Parts;
  limits: Limits;
  budget: Budget;
  gate: Gate;
  journal: Journal;
  world: World;
  emit: Emit;
}

export interface OwnResult {
  status: CallStatus;
  output: string;
}

/** A tool that the harness answers itself. It takes no journal step, and so runs again on replay. */
export interface OwnTool {
  definition: ToolDefinition;
  traits: Marked;
  /** Its output is never cut. */
  isWhole?: boolean;
  answer(args: JsonObject, caller: Scope, callId: string): OwnResult | Promise<OwnResult>;
}

export type AgentTool = Tool | OwnTool;

/** A definition whose arguments are those `required`, and perhaps those `optional`. */
export function definitionOf(
  name: string,
  description: string,
  required: JsonObject,
  optional: JsonObject = {},
): ToolDefinition {
  const input = { type: 'object', properties: { ...required, ...optional }, required: Object.keys(required) };
  return { name, description, input };
}

export const TEXT = { type: 'string', minLength: 1 };

export function note(
  { emit, journal }: Scope,
  part: HarnessEvent['part'],
  action: string,
  message: string,
  more?: Pick<HarnessEvent, 'callId' | 'data'>,
): void {
  emit({ type: 'harness', atMs: journal.nowMs, part, action, message, ...more });
}

export function warn({ emit, journal }: Scope, message: string): void {
  emit({ type: 'warning', atMs: journal.nowMs, message });
}

/** How long a tool, a hook or a command may take from now. */
export function stepTimeoutMs({ limits, budget }: Scope): number {
  return Math.max(0, Math.min(limits.tool_timeout_seconds * 1000, budget.remainingMs));
}
