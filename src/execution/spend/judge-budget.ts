import { addSpend, NO_SPEND, type Spend } from '../../core/model/spend.ts';
import { judgesOf } from '../../plan/grading-plan.ts';
import type { Cell, PlannedTrial } from '../../plan/plan.ts';
import type { Entry } from '../../store/spend-log.ts';
import type { TrialContext } from '../../trial/context.ts';
import { CostCap } from './cost-cap.ts';
import { prepareEstimates } from './estimates.ts';
import { Meter } from './meter.ts';
import { createSharedLimits } from './shared-limits.ts';

export type JudgeBudget = Awaited<ReturnType<typeof openJudgeBudget>>;

/** Rate-limits and caps `evals grade`, in which only judges are paid. Throws `ConfigError` for a cap that cannot be held. */
export async function openJudgeBudget(cells: readonly Cell[], context: TrialContext, maxCost: number | undefined) {
  const cap = maxCost === undefined ? undefined : new CostCap(maxCost, 0);
  const estimate = cap && (await prepareEstimates(cells, context, judgesOf));
  let retried: Spend | undefined;
  // An entry that names no trial is money that no row will hold.
  const add = ({ key, paid }: Entry) => {
    if (key === undefined && paid) retried = addSpend(retried ?? NO_SPEND, paid);
  };
  const limits = createSharedLimits({ add }, cap);
  return {
    cap,
    retried: () => retried,
    meterFor: (trial: PlannedTrial) => new Meter(trial, context, { limits, estimate, saved: [] }),
    close: limits.close,
  };
}
