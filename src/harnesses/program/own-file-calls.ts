import { decideOnFile, type FileCall, hiddenFrom } from '../../agent/policy/file-rules.ts';
import type { Gate } from '../../agent/policy/permission-gate.ts';
import type { GateDecision } from '../../core/event.ts';

/** The workspace as it stands. A program works in it on replay too, so the gate finds the same there. */
export interface WorkspaceFiles {
  /** Where a relative path leads once links are followed. Undefined for any way out. */
  resolve(path: string): string | undefined;
  /** Every path at or under a resolved path. */
  below(path: string): Promise<string[]>;
}

/** Stands for the target of a link that leaves the workspace. No rule on a path can match it or rule it out. */
const OUTSIDE = '..';

/**
 * Holds a harness's own file tool to the rules on the file that it really reaches. Its listings and searches cannot be
 * filtered, so one that would pass a restricted file is denied.
 */
export async function decideFileCall(gate: Gate, call: FileCall, files: WorkspaceFiles): Promise<GateDecision> {
  const { name, args } = call;
  const written = String(args.path ?? '.');
  const path = files.resolve(written);
  const onFile = written.startsWith('/') ? call.decided : decideOnFile(gate, call, path ?? OUTSIDE);
  const decided = await gate.resolveAsk(name, args, onFile);
  const isHidden = (name === 'list' || name === 'search') && hiddenFrom(gate, { ...call, decided });
  if (!isHidden || decided.decision === 'deny') return decided;
  const passed = path === undefined ? [OUTSIDE] : await files.below(path);
  return passed.some(isHidden) ? { decision: 'deny', rule: 'a restricted file in the folder' } : decided;
}
