import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { repoRoot } from './project.ts';

/** The files of a page, by the names in the first lines of its code blocks. */
export function filesOfPage(page) {
  const blocks = readFileSync(join(repoRoot, page), 'utf8').matchAll(/^```\w+\n(?:#|\/\/) (\S+)\n([\s\S]*?)^```/gm);
  return Object.fromEntries([...blocks].map(([, name, body]) => [name, body]));
}
