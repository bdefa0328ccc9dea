import type { CriterionSummary } from '../analysis/summary/profile.ts';
import type { RunSummary, VariantSummary } from '../analysis/summary/summary.ts';
import type { VariantComparison } from '../analysis/summary/variant-comparisons.ts';
import { plural } from '../base/text.ts';
import { STOP_REASONS } from '../core/event.ts';
import { formatCost, formatCount, formatDuration, formatPercent, joinPresent } from '../core/figures.ts';
import { formatChance, formatInterval, formatPoints, NO_FIGURE, orNone } from './score-figures.ts';
import { plainLine, type Style } from './style.ts';
import { type Column, renderTable, wrapName } from './table.ts';

const MAX_CRITERIA = 40;
const LABEL_WIDTH = 23;
const LEAST_CELL_WIDTH = 10;
/** A column's border and padding. */
const FRAME = 3;

/** One line of the table, which has a column for each variant. */
export interface Metric {
  label: string;
  /** A criterion's label is the user's text. */
  isName?: boolean;
  text(variant: VariantSummary): string;
}

/** The variants that ran the same tasks as another. Suites that merely use different models are no comparison. */
export function comparedVariants({ variants, comparisons }: RunSummary): VariantSummary[] {
  const names = new Set(comparisons.flatMap(({ variant, against }) => [variant, against]));
  return variants.filter(({ name }) => names.has(name));
}

export function variantMetrics(summary: RunSummary): Metric[] {
  const variants = comparedVariants(summary);
  const comparison = (text: (found: VariantComparison) => string) => (variant: VariantSummary) =>
    orNone(
      summary.comparisons.find((found) => found.variant === variant.name),
      text,
    );
  const counted = ({ graded, trials }: VariantSummary) => `${formatCount(graded)} of ${formatCount(trials)}`;
  const cost = (key: 'mean' | 'worst') => (variant: VariantSummary) =>
    variant.graded > 0 && variant.cost_per_trial_usd === null
      ? formatCost(null)
      : orNone(variant.cost_per_pass_usd?.[key], formatCost);
  const tasks: Metric = { label: 'Tasks', text: ({ graded_tasks }) => formatCount(graded_tasks) };
  const metrics: Metric[] = [
    { label: 'Pass rate', text: ({ pass_rate }) => orNone(pass_rate, formatPercent) },
    ...(variants.some(({ graded, trials }) => graded < trials) ? [{ label: 'Graded', text: counted }] : []),
    ...(new Set(variants.map(({ graded_tasks }) => graded_tasks)).size > 1 ? [tasks] : []),
    { label: '95% interval', text: ({ interval }) => orNone(interval, formatInterval) },
    { label: 'Difference', text: comparison(({ delta }) => orNone(delta, formatPoints)) },
    { label: 'Finding', text: comparison(({ finding }) => finding) },
    ...repeatMetrics(variants),
    ...rubricMetrics(variants),
    { label: 'Denied calls', text: ({ denials }) => orNone(denials, formatCount) },
    { label: 'Turns a trial', text: ({ mean_turns }) => orNone(mean_turns, (turns) => turns.toFixed(1)) },
    { label: 'Tokens a trial', text: ({ mean_tokens }) => orNone(mean_tokens, (n) => formatCount(Math.round(n))) },
    { label: 'Latency p50', text: ({ latency_ms }) => orNone(latency_ms?.p50, formatDuration) },
    { label: 'Latency p95', text: ({ latency_ms }) => orNone(latency_ms?.p95, formatDuration) },
    { label: 'Cost a pass, mean', text: cost('mean') },
    { label: 'Cost a pass, worst', text: cost('worst') },
    ...STOP_REASONS.filter((stop) => variants.some(({ stops }) => stops[stop])).map(
      (stop): Metric => ({
        label: `Stop: ${stop}`,
        text: ({ stops }) => formatCount(stops[stop] ?? 0),
      }),
    ),
  ];
  return metrics.filter(({ text }) => variants.some((variant) => text(variant) !== NO_FIGURE));
}

/** At the highest k that every variant has, so that the columns are alike. */
function repeatMetrics(variants: readonly VariantSummary[]): Metric[] {
  const k = Math.min(...variants.map(({ pass_at_k }) => Object.keys(pass_at_k).length).filter(Boolean));
  if (k < 2) return [];
  return [
    { label: `pass@${k}`, text: ({ pass_at_k }) => orNone(pass_at_k[k], formatPercent) },
    { label: `pass^${k}`, text: ({ pass_hat_k }) => orNone(pass_hat_k[k], formatPercent) },
  ];
}

/** The mean score, then each criterion. Empty where no rubric was used. */
export function rubricMetrics(variants: readonly VariantSummary[]): Metric[] {
  const names = [...new Set(variants.flatMap(({ criteria }) => Object.keys(criteria)))];
  if (names.length === 0 && variants.every(({ mean_score }) => mean_score === null)) return [];
  return [
    { label: 'Mean score', text: ({ mean_score }) => orNone(mean_score, formatPercent) },
    ...names.slice(0, MAX_CRITERIA).map(
      (name): Metric => ({
        label: name,
        isName: true,
        text: ({ criteria }) => orNone(Object.hasOwn(criteria, name) ? criteria[name] : undefined, criterionText),
      }),
    ),
  ];
}

function criterionText({ passed, failed, open, mean_score }: CriterionSummary): string {
  const score = mean_score ?? (passed + failed > 0 ? passed / (passed + failed) : null);
  return orNone(score, formatPercent) + (open > 0 ? `\n${formatCount(open)} open` : '');
}

/** Variants that do not fit side by side go on in further bands, so no figure is lost in a narrow window. */
export function renderMetrics(metrics: readonly Metric[], variants: readonly VariantSummary[], style: Style): string {
  const label = (metric: Metric) => wrapName(`${metric.isName ? '· ' : ''}${plainLine(metric.label)}`, LABEL_WIDTH);
  const widest = (texts: string[]) =>
    Math.max(...texts.flatMap((text) => text.split('\n')).map(({ length }) => length));
  const room = style.width - 1 - FRAME - widest(metrics.map(label));
  const figures = metrics.map(({ text }) => ' '.repeat(widest(variants.map(text))));
  const most = Math.max(1, Math.floor(room / (FRAME + Math.max(LEAST_CELL_WIDTH, widest(figures)))));
  const bands = Math.ceil(variants.length / most);
  const perBand = Math.ceil(variants.length / bands);
  const nameWidth = Math.max(LEAST_CELL_WIDTH, Math.floor(room / perBand) - FRAME);
  const paints = new Map([
    ['worse', style.red],
    ['better', style.green],
    ['mixed', style.yellow],
  ]);
  const column = (variant: VariantSummary): Column<Metric> => ({
    title: wrapName(plainLine(variant.name), nameWidth),
    text: ({ text }) => text(variant),
    paint: ({ text }) => paints.get(text(variant)),
  });
  return Array.from({ length: bands }, (_, band) => {
    const columns = variants.slice(band * perBand, (band + 1) * perBand).map(column);
    return renderTable([{ title: '', text: label, isName: true }, ...columns], metrics, style);
  }).join('\n');
}

/** What the differences are measured from, and each that is real. `name` makes a variant's name safe to show. */
export function comparisonNotes({ comparisons, adaptive }: RunSummary, name: (text: string) => string): string[] {
  const references = [...new Set(comparisons.map(({ against }) => against))];
  const from =
    references.length === 1 ? name(references[0] as string) : 'the first variant, or the one before ablation';
  const sampled = comparisons.filter(({ p_value }) => p_value !== null).length;
  const method = joinPresent(
    [
      `Differences are from ${from}.`,
      comparisons.some(({ p_value, interval }) => p_value === null && interval) && 'Stub trials are compared exactly.',
      adaptive && 'An adaptive run does not test sampled differences; `evals diff` does.',
      sampled > 1 && `Findings allow for ${sampled} comparisons.`,
    ],
    ' ',
  );
  const real = comparisons.flatMap(({ variant, against, finding, tasks, p_value, worse_tasks, better_tasks }) => {
    if (finding === 'same' || finding === 'unclear') return [];
    const evidence = [
      worse_tasks > 0 && `worse on ${formatCount(worse_tasks)}`,
      better_tasks > 0 && `better on ${formatCount(better_tasks)}`,
      p_value !== null && `overall ${formatChance(p_value)}`,
    ];
    const relation = finding === 'mixed' ? 'differs both ways from' : `is ${finding} than`;
    return `${name(variant)} ${relation} ${name(against)}. Of ${plural(tasks, 'task')}: ${joinPresent(evidence, ', ')}.`;
  });
  return [method, ...real];
}
