import type { RunSummary, SuiteSummary } from '../analysis/summary/summary.ts';
import { formatCost, formatCount, formatPercent, joinPresent } from '../core/figures.ts';
import { formatInterval, orNone } from './score-figures.ts';
import { type Paint, plainLine, type Style } from './style.ts';
import { type Column, renderTable } from './table.ts';

const MAX_SUITE_ROWS = 60;

type Row = SuiteSummary & { isTotal?: true };

/** A row for each suite and variant, and one for each variant that ran more than one suite. */
export function scoreTable(summary: RunSummary, style: Style) {
  const allPassed = (suite: SuiteSummary) => Number(suite.passed === suite.trials);
  const shown = new Set(summary.suites.toSorted((a, b) => allPassed(a) - allPassed(b)).slice(0, MAX_SUITE_ROWS));
  const totals = summary.variants
    .filter(({ name }) => summary.suites.filter(({ variant }) => variant === name).length > 1)
    .map((variant): Row => ({ ...variant, name: 'All suites', variant: variant.name, isTotal: true }));
  const rows = [...summary.suites.filter((suite) => shown.has(suite)), ...totals];
  return { columns: columnsFor(summary, rows, style), rows, hidden: summary.suites.length - shown.size };
}

export function renderScoreTable(summary: RunSummary, style: Style): string {
  const { columns, rows, hidden } = scoreTable(summary, style);
  const note = hidden > 0 && style.dim(`${formatCount(hidden)} more rows are in --json.`);
  return joinPresent([renderTable(columns, rows, style), note], '\n');
}

function columnsFor(summary: RunSummary, rows: readonly Row[], style: Style): Column<Row>[] {
  const boldTotal = (row: Row) => (row.isTotal ? style.bold : undefined);
  const count = (title: string, key: 'passed' | 'failed' | 'errors' | 'pending' | 'ungraded', paint?: Paint) => ({
    title,
    text: (row: Row) => formatCount(row[key]),
    paint: (row: Row) => (row[key] > 0 ? paint : style.dim),
  });
  return [
    { title: 'Suite', text: (row) => plainLine(row.name), paint: boldTotal, isName: true },
    {
      title: 'Variant',
      text: (row) => plainLine(row.variant),
      paint: boldTotal,
      isName: true,
      dropOrder: summary.variants.length === 1 ? 2 : undefined,
    },
    count('Passed', 'passed', style.green),
    count('Failed', 'failed', style.red),
    { ...count('Errors', 'errors', style.yellow), dropOrder: summary.errors === 0 ? 0 : 6 },
    ...(summary.pending > 0 ? [{ ...count('Pending', 'pending', style.yellow), dropOrder: 5 }] : []),
    ...(summary.ungraded > 0 ? [{ ...count('Ungraded', 'ungraded'), dropOrder: 5 }] : []),
    { title: 'Pass rate', text: rateText, paint: boldTotal },
    { title: '95% interval', text: (row) => orNone(row.interval, formatInterval), dropOrder: 4 },
    ...repeatColumns(rows),
    { title: costTitle(summary), text: (row) => formatCost(row.cost_usd), dropOrder: 1 },
  ];
}

/** The stub's made-up prices must not read as money that was spent. */
function costTitle({ sources: { stub }, trials }: RunSummary): string {
  if (!stub?.cost_usd) return 'Cost';
  return stub.trials === trials ? 'Simulated cost' : 'Cost, part simulated';
}

/** A rate never stands without the share of trials behind it, unless that is all of them. */
function rateText({ pass_rate, graded, trials }: Row): string {
  const rate = orNone(pass_rate, formatPercent);
  return graded === trials ? rate : `${rate}\n${formatCount(graded)} of ${formatCount(trials)} graded`;
}

function repeatColumns(rows: readonly Row[]): Column<Row>[] {
  const k = Math.max(...rows.map((row) => Object.keys(row.pass_at_k).length));
  if (k < 2) return [];
  return [
    { title: `pass@${k}`, text: (row) => orNone(row.pass_at_k[k], formatPercent), dropOrder: 3 },
    { title: `pass^${k}`, text: (row) => orNone(row.pass_hat_k[k], formatPercent), dropOrder: 3.5 },
  ];
}
