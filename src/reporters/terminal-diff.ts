import type { ConfigChange } from '../analysis/compare/config-changes.ts';
import type { DiffSide, RunDiff, TaskChange } from '../analysis/compare/diff-types.ts';
import type { Move } from '../analysis/compare/divergence.ts';
import { stringifyJson } from '../base/json/json.ts';
import { clip, cutToHeadAndTail, plural } from '../base/text.ts';
import { formatCount, formatPercent, joinPresent } from '../core/figures.ts';
import { command } from './commands.ts';
import {
  diffCautions,
  diffFindings,
  shiftRows,
  taskLine,
  taskLists,
  VERDICT_TITLES,
  verdictReason,
} from './diff-words.ts';
import { orNone } from './score-figures.ts';
import { diffLines, indent, paragraphs, plainLine, type Style, wrapWords } from './style.ts';
import { renderTable } from './table.ts';

const MAX_BROKEN = 20;
const MAX_LISTED = 10;
const MAX_SHIFTS = 30;
const MAX_LINE_CHARS = 300;
const MAX_DIFF_CHARS = 4000;

const line = (text: string) => plainLine(clip(text, MAX_LINE_CHARS));

/** The details come first and the verdict last, where it stays on the screen. Ends with a line feed. */
export function renderDiff(diff: RunDiff, style: Style): string {
  const paint = { regressed: style.red, improved: style.green, unchanged: style.green, inconclusive: style.yellow };
  const blocks = [
    configLines(diff.config, style),
    ...taskBlocks(diff, style),
    shiftLines(diff, style),
    [
      sideLine('A', diff.a, style),
      sideLine('B', diff.b, style),
      ...diffFindings(diff),
      ...diffCautions(diff).map((caution) => style.yellow(`! ${caution}`)),
    ].flatMap((text) => wrapWords(text, style)),
    diff.settle ? [`To settle it: ${style.cyan(command(diff.settle))}`] : [],
    wrapWords(`${style.bold(paint[diff.verdict](VERDICT_TITLES[diff.verdict]))}  ${verdictReason(diff)}`, style),
  ];
  return `${paragraphs(blocks)}\n`;
}

function sideLine(letter: string, side: DiffSide, style: Style): string {
  return `${style.bold(letter)}  ${joinPresent([
    line(side.ref),
    line(side.variants.join(', ')),
    `pass rate ${orNone(side.pass_rate, formatPercent)}${side.adaptive ? ' (adaptive)' : ''}`,
    plural(side.trials, 'trial'),
    side.left_out > 0 && `${formatCount(side.left_out)} left out`,
  ])}`;
}

function configLines(changes: readonly ConfigChange[], style: Style): string[] {
  if (changes.length === 0) return [];
  const value = (side: unknown) => (side === null ? 'not set' : line(stringifyJson(side)));
  const lines = changes.slice(0, MAX_BROKEN).flatMap(({ suites, path, a, b, diff }) => {
    const place = `· ${line(path)} ${style.dim(`in ${line(suites.join(', '))}`)}:`;
    if (!diff) return `${place} ${value(a)} → ${value(b)}`;
    return [place, ...indent(diffLines(cutToHeadAndTail(diff, MAX_DIFF_CHARS), style))];
  });
  return [style.bold('Configuration'), ...indent([...lines, ...more(changes.length - MAX_BROKEN, style)])];
}

function taskBlocks(diff: RunDiff, style: Style): string[][] {
  return taskLists(diff).map(({ key, title, tasks }) => {
    const limit = key === 'broke' || key === 'unresolved' ? MAX_BROKEN : MAX_LISTED;
    const mark = key === 'broke' ? style.red('✗') : key === 'fixed' ? style.green('✓') : '·';
    // A task whose transcripts were asked for is shown, however far down it is.
    const shown = [...tasks.filter(hasParting), ...tasks.filter((task) => !hasParting(task))].slice(0, limit);
    const lines = shown.flatMap((task) => [
      `${mark} ${taskLine(task, diff, line)}`,
      ...indent(partingLines(task, style)),
    ]);
    return [
      style.bold(`${title} (${formatCount(tasks.length)})`),
      ...indent([...lines, ...more(tasks.length - limit, style)]),
    ];
  });
}

function hasParting({ parting }: TaskChange): boolean {
  return parting !== undefined;
}

function partingLines({ parting }: TaskChange, style: Style): string[] {
  if (parting === undefined) return [];
  if (parting === null) return ['The transcripts are the same; the grades differ.'];
  const column = (title: string, move: Move | null) => ({
    title,
    isName: true,
    text: () => (move ? `${move.kind}: ${line(move.text)}` : '(had ended)'),
  });
  const columns = [column(`A, trial ${parting.trial_a}`, parting.a), column(`B, trial ${parting.trial_b}`, parting.b)];
  const table = renderTable(columns, [parting], { ...style, width: style.width - 4 });
  return [`The transcripts part at turn ${parting.turn}:`, ...table.split('\n')];
}

function shiftLines({ shifts }: RunDiff, style: Style): string[] {
  const rows = shiftRows(shifts, line);
  const columns = ['For each trial', 'A', 'B'].map((title, index) => ({
    title,
    isName: index === 0,
    text: (row: string[]) => row[index] ?? '',
  }));
  return rows.length > 0
    ? [renderTable(columns, rows.slice(0, MAX_SHIFTS), style), ...more(rows.length - MAX_SHIFTS, style)]
    : [];
}

function more(count: number, style: Style): string[] {
  return count > 0 ? [style.dim(`… and ${formatCount(count)} more, which --json lists.`)] : [];
}
