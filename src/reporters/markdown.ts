import type { Group } from '../analysis/summary/groups.ts';
import type { ErrorCause, Failure, RunSummary, VariantSummary } from '../analysis/summary/summary.ts';
import { plural } from '../base/text.ts';
import { formatCount, joinPresent } from '../core/figures.ts';
import { recordCommand, showCommand } from './commands.ts';
import { diffBlocks } from './markdown-diff.ts';
import { COMMENT_BYTES, code, codeBlock, document, list, table } from './markdown-text.ts';
import { checkMark, ERROR_TITLES, failureReasons, placeName, resultCounts, resultTitle } from './result-words.ts';
import { checkText, spendLines } from './score-figures.ts';
import { scoreTable } from './score-table.ts';
import { PLAIN } from './style.ts';
import { comparedVariants, comparisonNotes, type Metric, rubricMetrics, variantMetrics } from './variant-table.ts';

const MAX_FAILURES = 30;
const MAX_CAUSES = 10;
const MAX_WARNINGS = 5;

/** A run for a pull request or a job summary: the result first, then the figures, then the details. */
export function renderMarkdown(summary: RunSummary, runRef: string, maxBytes = COMMENT_BYTES): string {
  const failures = summary.failures.slice(0, MAX_FAILURES);
  const causes = summary.error_causes.slice(0, MAX_CAUSES);
  const warnings = summary.warnings.slice(0, MAX_WARNINGS);
  const spend = spendLines(summary).map(
    ([name, text]) => `${name}: ${text.replace(/<?\$[\d.]+/g, (usd) => code(usd))}`,
  );
  return document(
    [
      `## Retake: ${resultTitle(summary, PLAIN)}`,
      resultCounts(summary, PLAIN),
      summary.halted && `Stopped early: ${code(summary.halted.message)}`,
      list(
        summary.gate.checks.map(
          (check) => `${checkMark(check, PLAIN)} ${code(placeName(check, summary))}: ${checkText(check)}`,
        ),
      ),
      ...(summary.baseline ? diffBlocks(summary.baseline, '### Against the baseline') : []),
      ...figureBlocks(summary),
      list([...spend, `Run: ${code(runRef)}`]),
      causes.length > 0 && '### Errors',
      !!summary.error_kinds.drift && `To record again:\n\n${codeBlock(recordCommand(summary), 'sh')}`,
      ...causes.map((cause) => causeBlock(cause, summary)),
      leftOut(summary.errors, causes, 'more error'),
      failures.length > 0 && '### Failures',
      ...failures.map((failure) => failureBlock(failure, summary, runRef)),
      leftOut(summary.failed, failures, 'more failed trial'),
      warnings.length > 0 && '### Warnings',
      list(warnings.map(({ message, count }) => `${code(message)} (${plural(count, 'trial')})`)),
    ],
    maxBytes,
  );
}

function figureBlocks(summary: RunSummary): (string | false)[] {
  const compared = comparedVariants(summary);
  const others = summary.variants.filter((variant) => !compared.includes(variant));
  const rubric = rubricMetrics(others);
  const { columns, rows, hidden } = scoreTable(summary, PLAIN);
  const cells = rows.map((row) => columns.map(({ text, isName }) => (isName ? code(text(row)) : text(row))));
  const titles = columns.map(({ title }) => title);
  const { capability_suites } = summary.gate;
  return [
    compared.length > 0 && metricTable(variantMetrics(summary), compared),
    compared.length > 0 && list(comparisonNotes(summary, (name) => code(name))),
    rows.length > 0 && table(titles, cells, columns.filter(({ isName }) => isName).length),
    hidden > 0 && `${formatCount(hidden)} more rows are in the JSON report.`,
    capability_suites.length > 0 && `Capability, not gating: ${capability_suites.map((name) => code(name)).join(', ')}`,
    rubric.length > 0 && metricTable(rubric, others),
  ];
}

function metricTable(metrics: readonly Metric[], variants: readonly VariantSummary[]): string {
  return table(
    ['', ...variants.map(({ name }) => code(name))],
    metrics.map(({ label, isName, text }) => [isName ? code(label) : label, ...variants.map(text)]),
  );
}

function failureBlock({ grades, count, examples: [first] }: Failure, summary: RunSummary, runRef: string): string {
  if (!first) return '';
  const heading = joinPresent([`✗ ${code(placeName(first, summary))}`, count > 1 && plural(count, 'trial')]);
  return `${heading}\n\n${codeBlock([...failureReasons(grades), showCommand(summary, runRef, first)].join('\n'))}`;
}

function causeBlock({ kind, message, diff, count, examples }: ErrorCause, summary: RunSummary): string {
  const places = [...new Set(examples.map((example) => code(placeName(example, summary))))];
  const heading = `**${ERROR_TITLES[kind]}** in ${plural(count, 'trial')}, such as ${places.join(', ')}`;
  return joinPresent([heading, codeBlock(message), diff && codeBlock(diff, 'diff')], '\n\n');
}

function leftOut(total: number, shown: readonly Group<object>[], noun: string): string | false {
  const rest = shown.reduce((left, { count }) => left - count, total);
  return rest > 0 && `… and ${plural(rest, noun)}.`;
}
