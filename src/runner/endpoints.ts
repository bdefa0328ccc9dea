import { shortHash } from '../core/hash.ts';
import { isStub } from '../core/model-spec.ts';
import { endpointOf } from '../models/endpoint.ts';
import type { RunContext } from './context.ts';
import { judgesOf } from './grading-plan.ts';
import { modelsOf } from './needs.ts';
import { isFreeMode, type RunOptions } from './options.ts';
import type { Cell } from './plan.ts';

/**
 * A hash of each server that this process will call, by the variable that chooses it. A URL's user and query may be
 * credentials, so they are left out. Undefined where it calls none: a queue's workers have their own variables.
 */
export function endpointHashes(
  cells: readonly Cell[],
  { env, mode }: RunContext,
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
