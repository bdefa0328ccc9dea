import type { DiffSide, RunDiff, TaskChange } from '../analysis/compare/diff-types.ts';
import type { Move } from '../analysis/compare/divergence.ts';
import { stringifyJson } from '../base/json/json.ts';
import { plural } from '../base/text.ts';
import { formatCount, formatPercent, joinPresent } from '../core/figures.ts';
import { command } from './commands.ts';
import {
  changedTaskName,
  diffCautions,
  diffFindings,
  shiftRows,
  taskLine,
  taskLists,
  VERDICT_TITLES,
  verdictReason,
} from './diff-words.ts';
import { COMMENT_BYTES, code, codeBlock, document, list, table } from './markdown-text.ts';
import { orNone } from './score-figures.ts';

const MAX_TASKS = 30;
const MAX_PARTINGS = 10;
const MAX_CHANGES = 20;
const MAX_SHIFTS = 30;

type Blocks = (string | false)[];

/** `evals diff` for a pull request or a job summary. */
export function renderDiffMarkdown(diff: RunDiff, maxBytes = COMMENT_BYTES): string {
  return document(diffBlocks(diff, '## Retake'), maxBytes);
}

/** The verdict under `heading`, then the tasks, the configuration and the shifts. */
export function diffBlocks(diff: RunDiff, heading: string): Blocks {
  const shifts = shiftRows(diff.shifts, code).slice(0, MAX_SHIFTS);
  const { broke, unresolved, suspect, fell } = diff.tasks;
  const parted = [...broke, ...unresolved, ...suspect, ...fell].filter(({ parting }) => parting);
  return [
    `${heading}: ${VERDICT_TITLES[diff.verdict]}`,
    `Why: ${verdictReason(diff)}.`,
    !!diff.settle && `To settle it:\n\n${codeBlock(command(diff.settle), 'sh')}`,
    table(
      ['', 'Run', 'Variants', 'Pass rate', 'Trials', 'Left out'],
      [sideCells('A', diff.a), sideCells('B', diff.b)],
      3,
    ),
    list([...diffFindings(diff), ...diffCautions(diff).map((caution) => `**${caution}**`)]),
    ...taskLists(diff).map(({ title, tasks }) => taskList(title, tasks, diff)),
    ...parted.slice(0, MAX_PARTINGS).map(({ parting, ...task }) => {
      const title = `${code(changedTaskName(task, diff))} parts at turn ${parting?.turn}:`;
      const cells = [moveCell(parting?.a), moveCell(parting?.b)];
      return `${title}\n\n${table([`A, trial ${parting?.trial_a}`, `B, trial ${parting?.trial_b}`], [cells], 2)}`;
    }),
    ...configBlocks(diff),
    shifts.length > 0 && table(['For each trial', 'A', 'B'], shifts),
  ];
}

function sideCells(letter: string, { ref, variants, pass_rate, trials, left_out, adaptive, complete }: DiffSide) {
  const rate = joinPresent([orNone(pass_rate, formatPercent), adaptive && '(adaptive)'], ' ');
  const count = joinPresent([formatCount(trials), !complete && '(incomplete)'], ' ');
  return [letter, code(ref), code(variants.join(', ')), rate, count, formatCount(left_out)];
}

function taskList(title: string, tasks: readonly TaskChange[], diff: RunDiff): string {
  const line = (task: TaskChange) => taskLine(task, diff, code);
  const more = tasks.length > MAX_TASKS ? [`… and ${formatCount(tasks.length - MAX_TASKS)} more`] : [];
  return `**${title}** (${formatCount(tasks.length)})\n\n${list([...tasks.slice(0, MAX_TASKS).map(line), ...more])}`;
}

function moveCell(move: Move | null | undefined): string {
  return move ? `${move.kind}: ${code(move.text)}` : 'had ended';
}

function configBlocks({ config }: RunDiff): Blocks {
  const value = (side: unknown) => (side === null ? 'not set' : code(stringifyJson(side)));
  return [
    config.length > 0 && '**Configuration**',
    ...config.slice(0, MAX_CHANGES).map(({ suites, path, a, b, diff }) => {
      const place = `${code(path)} in ${code(suites.join(', '))}:`;
      return diff ? `${place}\n\n${codeBlock(diff, 'diff')}` : `${place} ${value(a)} → ${value(b)}`;
    }),
    config.length > MAX_CHANGES && `… and ${plural(config.length - MAX_CHANGES, 'more change')}.`,
  ];
}
