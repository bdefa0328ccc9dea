import { lstatSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { HarnessError } from '../../base/error.ts';
import { stringifyJson } from '../../base/json/json.ts';
import { clip } from '../../base/text.ts';
import { namesInside } from '../../core/spec/workspace.ts';
import type { FileChange } from '../../core/tool.ts';
import { removeTree } from '../temp-folder.ts';
import { inSlices, isFolder } from './tree.ts';

/** Applies changes to a folder, in order. They are untrusted: none writes outside it, or through a link. */
export function applyChanges(root: string, changes: readonly FileChange[]): Promise<void> {
  return inSlices(changes, ({ path, after }) => {
    const names = namesInside(path);
    if (!names?.length) {
      throw new HarnessError(`a recorded change lies outside the workspace: ${stringifyJson(clip(path, 200))}`);
    }
    const target = join(root, ...names);
    if (!after) {
      // A change from folder to file, or back, comes as two, and the removal must not undo the other.
      if (reachFolder(root, names.slice(0, -1), false) && isRealFolder(target) === isFolder(path)) removeTree(target);
      return;
    }
    reachFolder(root, isFolder(path) ? names : names.slice(0, -1), true);
    if (isFolder(path)) return;
    removeTree(target);
    if ('link' in after) return symlinkSync(after.link, target);
    const bytes = 'text' in after ? after.text : Buffer.from(after.base64, 'base64');
    writeFileSync(target, bytes, { flag: 'wx', mode: after.executable ? 0o755 : 0o644 });
  });
}

function isRealFolder(path: string): boolean {
  return lstatSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false;
}

/** Whether each name is a real folder within the last. With `make`, whatever stands in the way is replaced by one. */
function reachFolder(root: string, names: readonly string[], make: boolean): boolean {
  let folder = root;
  for (const name of names) {
    folder = join(folder, name);
    if (isRealFolder(folder)) continue;
    if (!make) return false;
    removeTree(folder);
    mkdirSync(folder);
  }
  return true;
}
