import type { Calibration, VariantRate } from '../analysis/review/calibration.ts';
import { clip, plural } from '../base/text.ts';
import { formatPercent, joinPresent } from '../core/figures.ts';
import { command } from './commands.ts';
import { indent, labelled, plainLine, type Style } from './style.ts';

const MAX_DISAGREEMENTS = 10;
const MAX_REASON_CHARS = 600;

function formatRate(found: Calibration['tpr']): string {
  return found ? `${formatPercent(found.rate)} (${found.interval.map(formatPercent).join(' to ')})` : 'not measured';
}

/** `runRef` is absent for verdicts that came from a file. */
export function renderCalibration(all: readonly Calibration[], runRef: string | undefined, style: Style): string {
  const sections = all.map((calibration) => {
    const { criterion, judges, labelled: count, no_verdict } = calibration;
    const note = joinPresent([
      plainLine(judges.join(', ')),
      plural(count, 'labelled item'),
      no_verdict > 0 && `${no_verdict} left out, as the judge gave no verdict`,
    ]);
    const body = count > 0 ? [...figureLines(calibration), ...disagreementLines(calibration, runRef, style)] : [];
    return [`${style.bold(plainLine(criterion))}  ${style.dim(note)}`, ...indent(body)].join('\n');
  });
  const text = `${sections.join('\n\n')}\n\n${style.dim('Intervals are at 95%.')}\n`;
  return text.replace(/ +$/gm, '');
}

function figureLines({ confusion, agreement, kappa, tpr, tnr, variants, refused }: Calibration): string[] {
  const line = (title: string, ...cells: (string | number)[]) =>
    title.padEnd(20) + cells.map((cell) => String(cell).padEnd(12)).join('');
  const rateLine = ({ name, judged, judge_pass_rate, corrected_pass_rate }: VariantRate) =>
    `${joinPresent(['Pass rate', plainLine(name)], ' of ')} over ${plural(judged, 'trial')}: ` +
    `judged ${formatRate(judge_pass_rate)}${corrected_pass_rate ? `, corrected ${formatRate(corrected_pass_rate)}` : ''}`;
  return [
    '',
    line('', 'judge: pass', 'judge: fail'),
    line('people: pass', confusion.tp, confusion.fn),
    line('people: fail', confusion.fp, confusion.tn),
    '',
    line('Agreement', formatRate(agreement)),
    line("Cohen's kappa", kappa?.toFixed(3) ?? 'not defined'),
    line('True positive rate', formatRate(tpr)),
    line('True negative rate', formatRate(tnr)),
    '',
    ...variants.map(rateLine),
    ...(refused ? [`No corrected rate: ${refused}.`] : []),
  ];
}

function disagreementLines({ disagreements }: Calibration, runRef: string | undefined, style: Style): string[] {
  if (disagreements.length === 0) return [];
  const lines = disagreements.slice(0, MAX_DISAGREEMENTS).flatMap(({ item, trial, judge, human, reason, labels }) => {
    const where = trial && ['--suite', trial.suite, '--variant', trial.variant, '--trial', String(trial.trial)];
    return [
      `${plainLine(trial ? `${trial.suite} › ${trial.task}` : item)}: people gave ${human}, the judge ${judge}`,
      ...indent([
        ...(reason ? labelled('grade:', clip(reason, MAX_REASON_CHARS), style) : []),
        ...(labels ?? []).flatMap(({ by, note }) => (note ? labelled(`note by ${plainLine(by)}:`, note, style) : [])),
        ...(where && runRef ? [style.cyan(command(['show', runRef, trial.task, ...where]))] : []),
      ]),
    ];
  });
  const more = disagreements.length - MAX_DISAGREEMENTS;
  const rest = more > 0 ? [`and ${more} more; --json lists all`] : [];
  return ['', style.bold(plural(disagreements.length, 'disagreement')), ...indent([...lines, ...rest])];
}
