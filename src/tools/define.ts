import type { Json, JsonObject } from '../base/json/json.ts';
import type { Grader } from '../core/grader.ts';

/** A zod schema, matched by its Standard Schema interface so that any copy of zod fits. */
export interface TypedSchema<Args> {
  readonly '~standard': { readonly types?: { readonly output: Args } | undefined };
}

export interface ToolContext<State> {
  /** Shared by all the module tools of one trial. What it holds at the end is the trial's outcome. */
  readonly state: State;
  /** Fires when the call times out or the run is interrupted. */
  readonly signal: AbortSignal;
  /** The same whenever this trial makes the same call, and different in every other trial. */
  readonly idempotencyKey: string;
  /** The absolute path of the trial's workspace, if the agent has one. */
  readonly workspace: string | undefined;
}

export interface UserTool<Args = JsonObject, State = JsonObject> {
  description?: string;
  /** A zod schema or a JSON Schema. Without one, any object is taken. */
  input?: TypedSchema<Args> | Readonly<Record<string, unknown>>;
  /** The keys of the state that this tool needs, as each trial starts. Tools that name one key share it. */
  state?: () => State;
  /**
   * Text reaches the model as it is. `{ image: bytes }` and `{ document: bytes }`, alone or in a list, reach it as
   * such, and anything else as JSON. A throw is a `failed` call.
   */
  run(args: Args, context: ToolContext<State>): unknown;
}

/** Types a tool for a suite's `module:`. The arguments follow from `input`, and the state from `state`. */
export function defineTool<Args = JsonObject, State extends object = JsonObject>(
  tool: UserTool<Args, State>,
): UserTool<Args, State> {
  return tool;
}

/** Types a grader for a suite's `code:`. */
export function defineGrader<Options = Json | undefined>(grader: Grader<Options>): Grader<Options> {
  return grader;
}
