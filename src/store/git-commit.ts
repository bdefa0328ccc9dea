import { existsSync, readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';

/** The commit checked out at `cwd`, or null. It reads git's files, since starting git would slow every run. */
export function gitCommit(cwd: string): string | null {
  const gitDir = findGitDir(resolve(cwd));
  if (!gitDir) return null;
  const head = textOf(join(gitDir, 'HEAD'));
  const commit = head.startsWith('ref: ') ? resolveRef(gitDir, head.slice('ref: '.length)) : head;
  return commit && /^[0-9a-f]{40,64}$/.test(commit) ? commit : null;
}

function findGitDir(dir: string): string | undefined {
  const dotGit = join(dir, '.git');
  if (!existsSync(dotGit)) return dirname(dir) === dir ? undefined : findGitDir(dirname(dir));
  // In a linked worktree or a submodule, `.git` is a file that names the folder.
  return resolve(dir, textOf(dotGit).replace(/^gitdir: /, '') || '.git');
}

function resolveRef(gitDir: string, ref: string): string | undefined {
  const commonDir = resolve(gitDir, textOf(join(gitDir, 'commondir')));
  return (
    textOf(join(commonDir, ref)) ||
    textOf(join(commonDir, 'packed-refs'))
      .split('\n')
      .find((line) => line.endsWith(` ${ref}`))
      ?.split(' ')[0]
  );
}

function textOf(path: string): string {
  try {
    return readFileSync(path, 'utf8').trim();
  } catch {
    return '';
  }
}
