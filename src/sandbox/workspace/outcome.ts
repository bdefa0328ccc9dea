import type { FileChange, FileContent } from '../../core/tool.ts';
import type { Fixture } from './fixture.ts';
import { followLinks, Refusal } from './paths.ts';
import { foldersAbove } from './tree.ts';

/** What a path leads to in the fixture with an outcome's changes laid over it. It copies nothing. */
export function entryIn(fixture: Fixture, changes: readonly FileChange[], path: string): FileContent | 'folder' | null {
  const changed = new Map(changes.map(({ path, after }) => [path, after]));
  const contentAt = (at: string) => (changed.has(at) ? (changed.get(at) ?? null) : fixture.content(at));
  const linkAt = (at: string) => {
    const content = contentAt(at);
    return content && 'link' in content ? content.link : undefined;
  };
  if (fixture.folder.isIgnored(path))
    throw new Error(`${path} is ignored, so the outcome does not say what became of it`);
  let target: string;
  try {
    target = followLinks(path, linkAt);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return contentAt(path);
  }
  const folder = `${target}/`;
  const isFolder = contentAt(folder) || changes.some(({ path, after }) => after && foldersAbove(path).includes(folder));
  return isFolder ? 'folder' : contentAt(target);
}
