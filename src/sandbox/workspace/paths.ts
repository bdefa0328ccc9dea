import { lstatSync, readlinkSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import { namesInside } from '../../core/spec/workspace.ts';

const MAX_LINKS = 40;

/** Why a tool cannot do what it was asked. The model is told. */
export class Refusal extends Error {}

/**
 * Where `path` leads once links are followed, relative to the workspace. It need not exist. `linkAt` gives the target
 * of the link at a path, if there is one. Throws `Refusal` if it leads outside.
 */
export function followLinks(path: string, linkAt: (path: string) => string | undefined): string {
  const outside = () => new Refusal(`${path} is outside the workspace. Use a relative path within it.`);
  if (!namesInside(path.replace(/(?<=^|\/)\.\.(?=\/|$)/g, '.'))) throw outside();
  const reached: string[] = [];
  const ahead = path.split('/');
  let links = 0;
  for (let name = ahead.shift(); name !== undefined; name = ahead.shift()) {
    if (name === '' || name === '.') continue;
    if (name === '..') {
      if (reached.pop() === undefined) throw outside();
      continue;
    }
    const target = linkAt([...reached, name].join('/'));
    if (target === undefined) reached.push(name);
    else if (isAbsolute(target)) throw outside();
    else if (++links > MAX_LINKS) throw new Refusal(`${path} leads through too many links.`);
    else ahead.unshift(...target.split(/[\\/]/));
  }
  return reached.join('/');
}

export function resolveInside(root: string, path: string): string {
  return followLinks(path, (step) => {
    const file = join(root, step);
    return lstatSync(file, { throwIfNoEntry: false })?.isSymbolicLink() ? readlinkSync(file) : undefined;
  });
}
