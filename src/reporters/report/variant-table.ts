import type { CriterionSummary } from '../../analysis/summary/profile.ts';
import type { RunSummary, VariantSummary } from '../../analysis/summary/summary.ts';
import type { VariantComparison } from '../../analysis/summary/variant-comparisons.ts';
import { plural } from '../../base/text.ts';
import { STOP_REASONS } from '../../core/event.ts';
import { formatCost, formatCount, formatDuration, formatPercent, joinPresent } from '../../core/figures.ts';
import { formatChance, formatInterval, formatPoints, NO_FIGURE, orNone } from '../score-figures.ts';
import type { Table, Text, Tone } from './model.ts';
import { joinText, quote, toned } from './text.ts';

const MAX_CRITERIA = 40;
const FINDING_TONES: Record<string, Tone> = { worse: 'bad', better: 'good', mixed: 'warn' };

/** One row of a table that has a column for each variant. */
interface Metric {
  label: Text;
  text(variant: VariantSummary): string;
}

export const variantTable = (summary: RunSummary) => metricTable(variantMetrics(summary), comparedVariants(summary));
export const rubricTable = (variants: readonly VariantSummary[]) => metricTable(rubricMetrics(variants), variants);

function metricTable(metrics: readonly Metric[], variants: readonly VariantSummary[]): Table {
  const cell = (text: string) => (FINDING_TONES[text] ? toned(FINDING_TONES[text], text) : text);
  return {
    kind: 'table',
    maySplit: true,
    columns: [{ title: '', isName: true }, ...variants.map(({ name }) => ({ title: quote(name) }))],
    rows: metrics.map(({ label, text }) => [label, ...variants.map(text).map(cell)]),
  };
}

/** The variants that ran the same tasks as another. Suites that merely use different models are no comparison. */
export function comparedVariants({ variants, comparisons }: RunSummary): VariantSummary[] {
  const names = new Set(comparisons.flatMap(({ variant, against }) => [variant, against]));
  return variants.filter(({ name }) => names.has(name));
}

function variantMetrics(summary: RunSummary): Metric[] {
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
function rubricMetrics(variants: readonly VariantSummary[]): Metric[] {
  const names = [...new Set(variants.flatMap(({ criteria }) => Object.keys(criteria)))];
  if (names.length === 0 && variants.every(({ mean_score }) => mean_score === null)) return [];
  return [
    { label: 'Mean score', text: ({ mean_score }) => orNone(mean_score, formatPercent) },
    ...names.slice(0, MAX_CRITERIA).map(
      (name): Metric => ({
        label: quote(name),
        text: ({ criteria }) => orNone(Object.hasOwn(criteria, name) ? criteria[name] : undefined, criterionText),
      }),
    ),
  ];
}

function criterionText({ passed, failed, open, mean_score }: CriterionSummary): string {
  const score = mean_score ?? (passed + failed > 0 ? passed / (passed + failed) : null);
  return orNone(score, formatPercent) + (open > 0 ? `\n${formatCount(open)} open` : '');
}

/** What the differences are measured from, then a sentence for each that is more than chance. */
export function comparisonNotes({ comparisons, adaptive }: Pick<RunSummary, 'comparisons' | 'adaptive'>): Text[] {
  const references = [...new Set(comparisons.map(({ against }) => against))];
  const from =
    references.length === 1 ? quote(references[0] as string) : 'the first variant, or the one before ablation';
  const sampled = comparisons.filter(({ p_value }) => p_value !== null).length;
  const method = joinText(
    [
      ['Differences are from ', from, '.'],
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
    return [
      [
        quote(variant),
        ` ${relation} `,
        quote(against),
        `. Of ${plural(tasks, 'task')}: ${joinPresent(evidence, ', ')}.`,
      ],
    ];
  });
  return [method, ...real];
}
