import { shortHash } from '../../base/hash.ts';
import type { JsonObject } from '../../base/json/json.ts';
import type { GateDecision } from '../../core/event.ts';
import type { FileAccess, Tool } from '../../core/tool.ts';
import { type Marked, stricter } from './decision.ts';
import type { Gate } from './permission-gate.ts';

/** A call to a file tool, and what the gate has said of it so far. */
export interface FileCall {
  name: string;
  args: JsonObject;
  traits: Marked | undefined;
  decided: GateDecision;
}

/** The decision once the call is known to reach `path`. It is `decided` itself, unless that file's is stricter. */
export function decideOnFile(gate: Gate, { name, args, traits, decided }: FileCall, path: string | undefined) {
  if (path === undefined || path === args.path) return decided;
  return stricter(decided, gate.decide(name, { ...args, path: path || '.' }, traits));
}

/** A test for the files that a call on a folder must not show. Undefined where no rule could hide one. */
export function hiddenFrom(gate: Gate, { name, decided }: FileCall): ((path: string) => boolean) | undefined {
  // A search shows what files hold, so the rules on reading them apply as well.
  return gate.restrictedPaths(name === 'search' ? [name, 'read'] : [name], decided.approval?.approved === true);
}

/**
 * What a built-in file tool may touch as it runs. `hidden` is a hash of what it will leave out, for the journal:
 * a recorded result holds only while the rules hide the same files.
 */
export function accessOf(gate: Gate, call: FileCall, tool: Tool): { access: FileAccess; hidden?: string } {
  const isHidden = hiddenFrom(gate, call);
  const access = {
    mayReach: (path: string) => decideOnFile(gate, call, path) === call.decided,
    mayShow: (path: string) => !isHidden?.(path),
  };
  const left = isHidden && tool.reach?.(call.args)?.entries().filter(isHidden);
  return left?.length ? { access, hidden: shortHash(left.join('\0')) } : { access };
}
