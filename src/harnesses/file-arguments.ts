import { posix } from 'node:path';
import type { Json, JsonObject } from '../base/json/json.ts';
import { textOf } from '../providers/fields.ts';

/** A local program's workspace, once this machine's paths are hidden. */
const WORKSPACE = '/retake/workspace';

/** Maps the argument names of Anthropic's file tools to ours. */
export const ANTHROPIC_ARGUMENTS = { file_path: 'path', old_string: 'old_text', new_string: 'new_text' };

export function renamed(args: JsonObject, names: Record<string, string>): JsonObject {
  return Object.fromEntries(
    Object.entries(args).map(([key, value]) => [Object.hasOwn(names, key) ? names[key] : key, value]),
  );
}

/** One spelling for each file, so that a rule on a path holds: relative within the workspace, and absolute outside. */
export function workspacePath(path: Json | undefined, workspace = WORKSPACE): string {
  const absolute = posix.resolve(workspace, textOf(path));
  return `${absolute}/`.startsWith(`${workspace}/`) ? posix.relative(workspace, absolute) || '.' : absolute;
}
