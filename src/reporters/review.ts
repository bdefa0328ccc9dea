import type { ReviewItem } from '../analysis/review/review-queue.ts';
import type { TrialEvent } from '../core/event.ts';
import { joinPresent } from '../core/figures.ts';
import { indent, labelled, plainLine, quoted, type Style } from './style.ts';
import { renderEvents } from './transcript.ts';

/** The blinded transcript, then the question, so that it stays on the screen. Nothing of `hidden` is shown. */
export function renderReviewItem(item: ReviewItem, events: readonly TrialEvent[], place: string, style: Style): string {
  const { suite, task, criterion, question, detail, label } = item;
  // Leave out the cost, which is withheld and would be printed as unknown.
  const shown = events.map((event) => (event.type === 'model_call' ? { ...event, costUsd: 0 } : event));
  const lines = [
    '',
    `${style.dim('━━')} ${style.bold(place)} · ${plainLine(`${suite} › ${task}`)}`,
    ...renderEvents(shown, style),
    '',
    joinPresent([style.bold('Question'), criterion && style.dim(plainLine(criterion))], '  '),
    ...indent([...quoted(question, style, style.cyan), ...(detail ? quoted(detail, style, style.dim) : [])]),
    ...(label ? labelled(`Your label: ${label.verdict}`, label.note ?? '', style) : []),
  ];
  return `${lines.join('\n')}\n\n`;
}

/** What was withheld until the label was given. */
export function renderReveal({ label, hidden: { trial, grade, labels } }: ReviewItem, style: Style): string {
  const others = labels.filter(({ by }) => by !== label?.by);
  const lines = [
    `${style.green('Saved.')} That was ${plainLine(trial.variant)}, trial ${trial.trial}.`,
    ...(grade.asked?.of === 'judge' ? labelled(`The judge's grade: ${grade.verdict};`, grade.reason, style) : []),
    ...others.flatMap(({ by, verdict, note }) => labelled(`Label by ${plainLine(by)}: ${verdict}`, note ?? '', style)),
  ];
  return `\n${indent(lines).join('\n')}\n`;
}
