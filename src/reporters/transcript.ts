import { stringifyJson } from '../base/json/json.ts';
import { plural } from '../base/text.ts';
import type { CompactBoundaryEvent, GateDecision, ModelCallEvent, ToolCallEvent, TrialEvent } from '../core/event.ts';
import { formatCost, formatDuration, formatUsage, joinPresent } from '../core/figures.ts';
import type { CallStatus } from '../core/tool.ts';
import type { TrialRecord, TrialRow, TrialStatus, Verdict } from '../core/trial.ts';
import { diffLines, indent, labelled, plainLine, quoted, type Style, visibleLength } from './style.ts';

type Colour = 'green' | 'red' | 'yellow' | 'dim';

const STATUS_COLOURS: Record<TrialStatus | CallStatus, Colour> = {
  passed: 'green',
  ok: 'green',
  failed: 'red',
  invalid: 'red',
  timeout: 'red',
  error: 'yellow',
  pending: 'yellow',
  denied: 'yellow',
  ungraded: 'dim',
  skipped: 'dim',
};

const VERDICT_MARKS: Record<Verdict, [mark: string, Colour]> = {
  pass: ['✓', 'green'],
  fail: ['✗', 'red'],
  unknown: ['?', 'yellow'],
  pending: ['…', 'yellow'],
  error: ['!', 'yellow'],
};

const SPEAKERS = { script: 'User', model: 'User', verifier: 'Verifier', harness: 'Harness' };

/** One trial, turn by turn, with nothing cut. Ends with a line feed. */
export function renderTranscript({ row, events }: Pick<TrialRecord, 'row' | 'events'>, style: Style): string {
  const lines = [...headLines(row, style), ...renderEvents(events, style), ...endLines(row, style)];
  return `${lines.join('\n')}\n`;
}

export function renderEvents(events: readonly TrialEvent[], style: Style): string[] {
  const depths = new Map<string | undefined, number>();
  return events.flatMap((event) => {
    if (event.type === 'agent_start' && event.agent) depths.set(event.agent, (depths.get(event.parent) ?? 0) + 1);
    const margin = `  ${style.dim('┆')} `.repeat(event.agent ? (depths.get(event.agent) ?? 1) : 0);
    if (!margin) return eventLines(event, style);
    const narrower = { ...style, width: style.width - visibleLength(margin) };
    return eventLines(event, narrower).map((line) => (margin + line).trimEnd());
  });
}

function headLines(row: TrialRow, style: Style): string[] {
  const name = style.bold(plainLine(`${row.suite} › ${row.task}`));
  const totals = joinPresent([
    row.source,
    row.model_calls !== null && plural(row.model_calls, 'model call'),
    row.tool_calls && plural(row.tool_calls.length, 'tool call'),
    ...spending(row.usage, row.cost_usd, row.duration_ms),
  ]);
  const status = style[STATUS_COLOURS[row.status]](row.status);
  return [
    joinPresent([`${style.dim('━━')} ${name}`, plainLine(row.variant), `trial ${row.trial}`, status]),
    style.dim(totals),
  ];
}

function spending(usage: TrialRow['usage'], costUsd: number | null, durationMs: number | null) {
  return [
    usage && usage.input + usage.output > 0 && formatUsage(usage),
    costUsd === null ? 'cost unknown' : costUsd > 0 && formatCost(costUsd),
    !!durationMs && formatDuration(durationMs),
  ];
}

function section(title: string, note: string, body: readonly string[], style: Style): string[] {
  return ['', joinPresent([style.bold(title), style.dim(plainLine(note))], '  '), ...indent(body)];
}

function eventLines(event: TrialEvent, style: Style): string[] {
  switch (event.type) {
    case 'agent_start': {
      const tools = event.tools.map(({ name }) => name).join(', ');
      const note = joinPresent([event.model, tools ? `tools: ${tools}` : 'no tools']);
      return section(
        event.agent ? plainLine(`Subagent ${event.name}`) : 'Agent',
        note,
        event.system ? quoted(event.system, style, style.dim) : [],
        style,
      );
    }
    case 'user_message':
      return section(
        SPEAKERS[event.from ?? 'script'],
        event.from === 'model' ? 'played by a model' : '',
        quoted(event.text, style),
        style,
      );
    case 'model_call':
      return replyLines(event, style);
    case 'model_failure': {
      const failure = labelled(style.red(`No reply (${plainLine(event.failure.kind)}):`), event.failure.message, style);
      return section(titleOf(event), '', failure, style);
    }
    case 'tool_call':
      return indent(callLines(event, style));
    case 'compact_boundary':
      return section('Compaction', boundaryNote(event), event.summary ? quoted(event.summary, style) : [], style);
    case 'harness':
      return indent(labelled(style.dim(`${event.part} ${plainLine(event.action)}:`), event.message, style));
    case 'warning':
      return indent(labelled(style.yellow('! Warning:'), event.message, style));
    case 'agent_stop':
      return [
        '',
        `${style.bold('Stop')}  ${event.stop ?? 'not stated'}`,
        ...(event.detail ? indent(quoted(event.detail, style)) : []),
      ];
    case 'outcome':
      if (Object.keys(event.outcome).length === 0) return [];
      return section('Outcome', '', quoted(stringifyJson(event.outcome, null, 2), style), style);
  }
}

function boundaryNote({ strategy, tokensBefore, tokensAfter }: CompactBoundaryEvent): string {
  return joinPresent([
    strategy,
    tokensBefore !== null && `${plural(tokensBefore, 'token')} before`,
    tokensAfter !== null && `${plural(tokensAfter, 'token')} after`,
  ]);
}

function titleOf({ purpose, turn, model }: Pick<ModelCallEvent, 'purpose' | 'turn' | 'model'>): string {
  if (!purpose) return `Turn ${turn}`;
  return plainLine(purpose === 'judge' ? `Judge ${model}` : `Model for ${purpose}: ${model}`);
}

function replyLines(event: ModelCallEvent, style: Style): string[] {
  const { text, reasoning, commentary, refusal, calls } = event.message;
  const aside = (title: string, said: string | undefined) =>
    said ? [style.dim(title), ...quoted(said, style, style.dim)] : [];
  const ending = event.finish !== 'done' && joinPresent([event.finish, event.vendorFinish], ': ');
  const body = [
    ...aside('reasoning', reasoning),
    ...aside('commentary', commentary),
    ...aside('refusal', refusal),
    ...(text && (reasoning || commentary) ? [style.dim('reply')] : []),
    ...(text ? quoted(text, style) : []),
    ...(!text && calls.length === 0 ? [style.dim('(empty reply)')] : []),
  ];
  const note = joinPresent([...spending(event.usage, event.costUsd, event.durationMs), ending]);
  return section(titleOf(event), note, body, style);
}

function callLines(call: ToolCallEvent, style: Style): string[] {
  const note = joinPresent([
    call.gate && gateText(call.gate),
    call.durationMs > 0 && formatDuration(call.durationMs),
    call.fullChars !== undefined && `cut from ${plural(call.fullChars, 'character')}`,
  ]);
  return [
    `→ ${style.cyan(plainLine(call.name))} ${plainLine(stringifyJson(call.args) ?? '')}`,
    ...indent([
      joinPresent([style[STATUS_COLOURS[call.status]](call.status), style.dim(plainLine(note))], '  '),
      ...(call.output ? quoted(call.output, style) : []),
    ]),
  ];
}

function gateText({ decision, rule, approver, approval }: GateDecision): string {
  const asked = joinPresent([decision, approver], ' ');
  const answer =
    approval &&
    (approval.by === 'nobody' ? 'unanswered' : `${approval.approved ? 'approved' : 'rejected'} by ${approval.by}`);
  return joinPresent([`gate: ${asked} (${rule})`, answer], ', ');
}

function endLines({ grades, error }: TrialRow, style: Style): string[] {
  const gradeLines = grades.flatMap(({ grader, criterion, verdict, reason, asked, labels = [] }) => {
    const [mark, colour] = VERDICT_MARKS[verdict];
    // A `human` grade's reason quotes its labels already.
    const beside = (asked?.of === 'judge' ? labels : []).flatMap((label) =>
      labelled(`labelled ${label.verdict} by ${plainLine(label.by)}`, label.note ?? '', style),
    );
    const head = `${style[colour](`${mark} ${verdict}`)} ${plainLine(criterion ?? grader)}:`;
    return [...labelled(head, reason, style), ...indent(beside)];
  });
  const lines = grades.length > 0 ? section('Grades', '', gradeLines, style) : [];
  if (!error) return lines;
  const note = joinPresent([error.kind, !!error.turn && `turn ${error.turn}`, error.cassette]);
  const body = [...quoted(error.message, style), ...(error.diff ? diffLines(error.diff, style) : [])];
  return [...lines, ...section('Error', note, body, style)];
}
