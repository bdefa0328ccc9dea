import { modelsOf } from '../agent/requirements.ts';
import { shortHash } from '../base/hash.ts';
import { isStub } from '../core/spec/model.ts';
import { judgesOf } from '../plan/grading-plan.ts';
import { isFreeMode, type RunOptions } from '../plan/options.ts';
import type { Cell } from '../plan/plan.ts';
import { endpointOf } from '../providers/endpoint.ts';
import type { Project, RunChoices } from '../trial/context.ts';

/**
 * A hash of each server that this process will call, by the variable that chooses it. A URL's user and query may be
 * credentials, so they are left out. Undefined where it calls none: a queue's workers have their own variables.
 */
export function endpointHashes(
  cells: readonly Cell[],
  { env, mode }: Project & RunChoices,
  { queue }: RunOptions,
): Record<string, string> | undefined {
  if (isFreeMode(mode) || queue !== undefined) return undefined;
  const specs = new Set(
    [...new Set(cells.map(({ agent }) => agent))].flatMap(modelsOf).concat(cells.flatMap(judgesOf)),
  );
  const hashes: Record<string, string> = {};
  for (const spec of specs) {
    // A `base_url` is part of the suite, which is checked already.
    if (isStub(spec) || spec.base_url) continue;
    const { url, urlSource } = endpointOf(spec, env);
    const { origin = '', pathname = '' } = URL.canParse(url) ? new URL(url) : {};
    hashes[urlSource] = shortHash(origin + pathname.replace(/\/+$/, ''));
  }
  return hashes;
}
