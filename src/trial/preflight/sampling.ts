import { modelsOf } from '../../agent/requirements.ts';
import type { Env } from '../../core/run.ts';
import { isForeign } from '../../core/spec/harness.ts';
import type { ModelSpec } from '../../core/spec/model.ts';
import { judgesOf } from '../../plan/grading-plan.ts';
import type { Cell } from '../../plan/plan.ts';
import { endpointOf } from '../../providers/endpoint.ts';

const REMOVED_PARAMS = ['temperature', 'top_p', 'top_k'];

/** Warnings and not errors, since another server that speaks Messages may take these parameters. */
export function samplingWarnings(cell: Cell, env: Env): string[] {
  // A program names the API version itself.
  const specs = [...(isForeign(cell.agent) ? [] : modelsOf(cell.agent)), ...judgesOf(cell)];
  return specs.flatMap((spec) => warningOf(spec, env) ?? []);
}

function warningOf(spec: ModelSpec, env: Env): string | undefined {
  const set = REMOVED_PARAMS.filter((name) => spec.params?.[name] !== undefined);
  if (set.length === 0 || !spec.id.startsWith('anthropic/')) return undefined;
  if (endpointOf(spec, env).headers['anthropic-version']) return undefined;
  const names = set.map((name) => `\`${name}\``).join(' and ');
  return `${spec.id}: Anthropic's API version 2026-10-21 rejects every request with ${names}; take that out of \`params\``;
}
