import type { Example, Group } from '../analysis/summary/groups.ts';
import type { ErrorCause, Failure, RunSummary, Warning } from '../analysis/summary/summary.ts';
import type { Check } from '../analysis/summary/thresholds.ts';
import { plural } from '../base/text.ts';
import { joinPresent } from '../core/figures.ts';
import { command, recordCommand, resumeCommand, showCommand } from './commands.ts';
import { checkMark, ERROR_TITLES, gradeLabel, placeName, resultCounts, resultTitle } from './result-words.ts';
import { checkText, spendLines } from './score-figures.ts';
import { renderScoreTable } from './score-table.ts';
import { diffLines, indent, labelled, paragraphs, plainLine, type Style, wrapWords } from './style.ts';
import { comparedVariants, comparisonNotes, renderMetrics, rubricMetrics, variantMetrics } from './variant-table.ts';

const MAX_FAILURES = 20;
const MAX_CAUSES = 10;
const MAX_WARNINGS = 5;
const MAX_CHECKS = 20;

export interface SummaryOptions {
  style: Style;
  /** The run as `evals show` takes it. */
  runRef: string;
  /** The comparison with a baseline, already rendered. */
  baseline?: string | undefined;
}
type Report = SummaryOptions & { summary: RunSummary };

/** The details come first and the verdict last, where it stays on the screen. Ends with a line feed. */
export function renderSummary(summary: RunSummary, options: SummaryOptions): string {
  const { style } = options;
  const report = { ...options, summary };
  const failures = summary.failures.slice(0, MAX_FAILURES);
  const causes = summary.error_causes.slice(0, MAX_CAUSES);
  const blocks = [
    ...failures.map((failure) => failureLines(failure, report)),
    leftOut(summary.failed, failures, 'more failed trial', report),
    ...causes.map((cause) => causeLines(cause, report)),
    leftOut(summary.errors, causes, 'more error', report),
    ...summary.warnings.slice(0, MAX_WARNINGS).map((warning) => warningLines(warning, report)),
    summary.warnings.length > MAX_WARNINGS ? [style.dim('… and more warnings, which --json lists.')] : [],
    ...figureBlocks(report),
    options.baseline ? [options.baseline.trimEnd()] : [],
    gateLines(report),
    closingLines(report),
  ];
  return `${paragraphs(blocks)}\n`;
}

function figureBlocks({ summary, style }: Report): string[][] {
  const compared = comparedVariants(summary);
  const others = summary.variants.filter((variant) => !compared.includes(variant));
  const rubric = rubricMetrics(others);
  const notes = () => comparisonNotes(summary, plainLine).flatMap((note) => wrapWords(note, style));
  return [
    // With one suite, the table of variants says it all.
    summary.suites.length > compared.length ? [renderScoreTable(summary, style)] : [],
    rubric.length > 0 ? [renderMetrics(rubric, others, style)] : [],
    compared.length > 0 ? [renderMetrics(variantMetrics(summary), compared, style), ...notes()] : [],
  ];
}

function gateLines({ summary, style }: Report): string[] {
  const { checks, capability_suites } = summary.gate;
  const line = (check: Check) => `${checkMark(check, style)} ${taskName(check, summary)}: ${checkText(check)}`;
  return [
    ...checks.slice(0, MAX_CHECKS).map(line),
    ...(checks.length > MAX_CHECKS ? [style.dim('… and more checks, which --json lists.')] : []),
    ...(capability_suites.length > 0 ? [`Capability, not gating: ${plainLine(capability_suites.join(', '))}`] : []),
  ].flatMap((text) => wrapWords(text, style));
}

function failureLines({ grades, count, examples: [first] }: Failure, report: Report): string[] {
  if (!first) return [];
  const { style, summary, runRef } = report;
  const trials = count > 1 ? plural(count, 'trial') : trialNumber(first, summary);
  const reasons = grades.flatMap((grade) =>
    labelled(style.red(`${plainLine(gradeLabel(grade))}:`), grade.reason, style),
  );
  return [
    `${style.red('✗')} ${joinPresent([style.bold(taskName(first, summary)), trials])}`,
    ...indent([...reasons, style.cyan(showCommand(summary, runRef, first))]),
  ];
}

function causeLines(cause: ErrorCause, report: Report): string[] {
  const { style, summary, runRef } = report;
  const [first] = cause.examples;
  const hasTranscript = cause.kind !== 'interrupted' && (cause.kind !== 'drift' || !!first?.turn);
  return [
    ...labelled(style.yellow(`! ${style.bold(`${ERROR_TITLES[cause.kind]}:`)}`), cause.message, style),
    ...indent([
      ...(cause.diff ? diffLines(cause.diff, style) : []),
      ...memberLines(cause, report),
      ...(first && hasTranscript ? [style.cyan(showCommand(summary, runRef, first))] : []),
    ]),
  ];
}

function warningLines(warning: Warning, report: Report): string[] {
  const { style } = report;
  return [...labelled(style.yellow('! Warning:'), warning.message, style), ...indent(memberLines(warning, report))];
}

function memberLines({ count, examples }: Group<object>, { summary }: Report): string[] {
  const places = examples.map((example) =>
    joinPresent(
      [`in ${taskName(example, summary)}`, trialNumber(example, summary), !!example.turn && `turn ${example.turn}`],
      ', ',
    ),
  );
  return count > examples.length ? [...places, `and ${plural(count - examples.length, 'more trial')}`] : places;
}

function taskName(place: Example | Check, summary: RunSummary): string {
  return plainLine(placeName(place, summary));
}

function trialNumber({ trial }: Example, summary: RunSummary): string | false {
  return summary.trials_per_task > 1 && `trial ${trial}`;
}

function leftOut(total: number, shown: readonly Group<object>[], noun: string, { style, runRef }: Report): string[] {
  const rest = shown.reduce((left, { count }) => left - count, total);
  return rest > 0 ? [style.dim(`… and ${plural(rest, noun)}, in ${plainLine(runRef)}/trials.jsonl`)] : [];
}

function closingLines(report: Report): string[] {
  const { summary, style, runRef } = report;
  const label = (text: string) => style.dim(text.padEnd(8));
  const isHaltExplained = summary.error_causes
    .slice(0, MAX_CAUSES)
    .some(({ message }) => message === summary.halted?.message);
  return [
    ...spendLines(summary).map(([name, text]) => `${label(name)} ${text}`),
    `${label('Run')} ${plainLine(runRef)}`,
    ...(summary.halted && summary.halted.kind !== 'interrupted' && !isHaltExplained
      ? labelled(label('Stopped'), summary.halted.message, style)
      : []),
    ...(summary.resumable ? [`${label('Resume')} ${style.cyan(resumeCommand(summary, runRef))}`] : []),
    ...(summary.error_kinds.drift ? [`${label('Record')} ${style.cyan(recordCommand(summary))}`] : []),
    ...(summary.pending > 0 ? [`${label('Label')} ${style.cyan(command(['review', runRef]))}`] : []),
    '',
    `${style.bold(resultTitle(summary, style))}  ${resultCounts(summary, style)}`,
  ];
}
