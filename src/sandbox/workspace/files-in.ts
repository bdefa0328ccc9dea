import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { resolveInside } from './paths.ts';
import { walk } from './tree.ts';

/** What the gate asks of a workspace that a program is working in. */
export function filesIn(root: string) {
  return {
    resolve(path: string): string | undefined {
      try {
        return resolveInside(root, path);
      } catch {
        return undefined;
      }
    },
    async below(path: string): Promise<string[]> {
      const found = [path || '.'];
      if (!lstatSync(join(root, path), { throwIfNoEntry: false })?.isDirectory()) return found;
      await walk(join(root, path), (entry) => found.push(path ? `${path}/${entry}` : entry) > 0);
      return found;
    },
  };
}
