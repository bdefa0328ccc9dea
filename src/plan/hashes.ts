import { shortHash } from '../base/hash.ts';
import { canonicalJson } from '../base/json/json.ts';
import type { PathMask } from '../core/secrets/path-mask.ts';
import { judgesOf } from './grading-plan.ts';
import type { Cell } from './plan.ts';

/** What is asked of the agent. The script is left out: it stands for the model's behaviour, which is what gets compared. */
export function taskHash({ task }: Cell, paths: PathMask): string {
  return shortHash(
    canonicalJson([task.prompt, task.approvals, task.agent && paths.hide(task.agent), ...(task.follow_ups ?? [])]),
  );
}

/** Cached, since the tasks of a dataset mostly share one list of graders. */
const plainHashes = new WeakMap<object, { paths: PathMask; hash: string }>();

/** Includes what decides the judge's answers, and not its address or price. */
export function graderHash(cell: Cell, paths: PathMask): string {
  const { expect, rubric, reference } = cell.task;
  const judges = judgesOf(cell).map(({ id, params, script }) => ({ id, params, script }));
  const isPlain = !rubric && reference === undefined && judges.length === 0;
  const hashOf = (graders: unknown) => shortHash(paths.hide(canonicalJson(graders)));
  if (!isPlain) return hashOf([expect, rubric?.criteria, rubric?.pass_score, reference, judges]);
  const known = plainHashes.get(expect);
  if (known?.paths === paths) return known.hash;
  const hash = hashOf(expect);
  plainHashes.set(expect, { paths, hash });
  return hash;
}
