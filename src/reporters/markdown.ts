import type { RunDiff } from '../analysis/compare/diff-types.ts';
import type { RunSummary } from '../analysis/summary/summary.ts';
import { plural } from '../base/text.ts';
import { formatCount, joinPresent } from '../core/figures.ts';
import { command } from './commands.ts';
import { COMMENT_BYTES, code, codeBlock, document, list, table } from './markdown-text.ts';
import { diffReport } from './report/diff.ts';
import type { Block, CauseGroup, Fact, FailureGroup, Limits, Report, Text } from './report/model.ts';
import { blocksOf } from './report/model.ts';
import { formatText, joinText } from './report/text.ts';
import { runReport } from './run-report.ts';

const LIMITS: Limits = {
  failures: 30,
  causes: 10,
  warnings: 5,
  thresholds: Number.POSITIVE_INFINITY,
  brokenTasks: 30,
  otherTasks: 30,
  configChanges: 20,
  shifts: 30,
  repeatsScores: true,
};
const MAX_DETAILED_TASKS = 10;

/** A run for a pull request or a job summary: the result first, then the figures, then the details. */
export function renderMarkdown(summary: RunSummary, runRef: string, maxBytes = COMMENT_BYTES): string {
  return document(reportPieces(runReport(summary, runRef, LIMITS), '## Retake'), maxBytes);
}

export function renderDiffMarkdown(diff: RunDiff, maxBytes = COMMENT_BYTES): string {
  return document(reportPieces(diffReport(diff, LIMITS), '## Retake'), maxBytes);
}

const inline = (text: Text) => formatText(text, { quoted: ({ quoted }) => code(quoted) });

/** A piece is what a report that is too long leaves out whole. */
function reportPieces(report: Report, heading: string): string[] {
  const { title, detail, isReason } = report.verdict;
  return [
    `${heading}: ${title}`,
    inline(isReason ? ['Why: ', detail, '.'] : detail),
    ...blocksOf(report).flatMap(blockPieces),
  ];
}

function blockPieces(block: Block): string[] {
  switch (block.kind) {
    case 'paragraph':
      return [inline(block.text)];
    case 'notes':
      return [list(block.notes.map(inline))];
    case 'cautions':
      return [list(block.cautions.map((caution) => `**${inline(caution)}**`))];
    case 'table': {
      const head = block.columns.map(({ title }) => inline(title));
      const rows = block.rows.map((row) => row.map(inline));
      return [table(head, rows, block.columns.filter(({ isName }) => isName).length)];
    }
    case 'facts':
      return [
        list(block.facts.flatMap((fact) => ('command' in fact ? [] : factLine(fact)))),
        ...block.facts.flatMap((fact) => ('command' in fact ? blockPieces({ kind: 'command', ...fact }) : [])),
      ];
    case 'command':
      return [`${block.label}:\n\n${codeBlock(command(block.command), 'sh')}`];
    case 'diff':
      return [codeBlock(block.diff, 'diff')];
    case 'list':
      return [
        `**${block.title}**${block.total ? ` (${formatCount(block.total)})` : ''}`,
        ...block.items.map(({ name, text, task, details }, at) =>
          [
            list([inline([name, text])]),
            ...(task && at >= MAX_DETAILED_TASKS ? [] : details.flatMap(blockPieces)),
          ].join('\n\n'),
        ),
        inline(block.more),
      ];
    case 'failures':
      return [`### ${block.title}`, ...block.groups.map(failurePiece), inline(block.more)];
    case 'causes':
      return [`### ${block.title}`, ...block.groups.map(causePiece), inline(block.more)];
    case 'report':
      return reportPieces(block.report, `### ${block.title}`);
  }
}

function factLine(fact: Exclude<Fact, { command: unknown }>): string {
  if ('message' in fact) return `${fact.label}: ${code(fact.message)}`;
  // GitHub would read what stands between two dollar signs as a formula.
  const text = typeof fact.text === 'string' ? fact.text.replace(/<?\$[\d.]+/g, (usd) => code(usd)) : inline(fact.text);
  return `${fact.label}: ${text}`;
}

function failurePiece(group: FailureGroup): string {
  const lines = [...group.reasons.map(({ label, reason }) => `${label}: ${reason}`), command(group.command)];
  return `✗ ${inline(joinText([group.name, group.note]))}\n\n${codeBlock(lines.join('\n'))}`;
}

function causePiece({ title, message, diff, count, examples }: CauseGroup): string {
  const names = [...new Set(examples.map(({ name }) => inline(name)))];
  const heading = `**${title}** in ${plural(count, 'trial')}, such as ${names.join(', ')}`;
  return joinPresent([heading, codeBlock(message), diff && codeBlock(diff, 'diff')], '\n\n');
}
