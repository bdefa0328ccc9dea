import type { CapStop, ReplayTotals, RuleCount, Saving, TrialReplay } from '../analysis/back-test-totals.ts';
import { plural } from '../base/text.ts';
import { formatCost, formatCount, joinPresent } from '../core/figures.ts';
import { diffLines, indent, plainJson, plainLine, type Style, wrapWords } from './style.ts';
import { type Column, renderTable } from './table.ts';

const MAX_LISTED = 20;
const DECISIONS = { deny: 'denied', ask: 'sent for approval', allow: 'now allowed' };

type Stopped = TrialReplay & { stopped: CapStop };

/** One document, a trial at a time. `totals` is full once `trials` has ended. */
export async function* replayJson(trials: AsyncIterable<TrialReplay>, totals: ReplayTotals): AsyncGenerator<string> {
  const head = '{\n  "results": [';
  let isFirst = true;
  for await (const trial of trials) {
    yield `${isFirst ? head : ','}\n    ${plainJson(trial)}`;
    isFirst = false;
  }
  yield `${isFirst ? head : ''}\n  ],${plainJson(totals, 2).slice(1)}\n`;
}

export async function* replayText(
  trials: AsyncIterable<TrialReplay>,
  totals: ReplayTotals,
  style: Style,
): AsyncGenerator<string> {
  const stopped: Stopped[] = [];
  const changed: TrialReplay[] = [];
  for await (const trial of trials) {
    if (trial.drift && totals.drift <= MAX_LISTED) {
      const lines = [`${style.red('DRIFT')} ${nameOf(trial)}: ${plainLine(trial.drift.message)}`];
      yield `${[...lines, ...indent(diffLines(trial.drift.diff, style))].join('\n')}\n\n`;
    }
    if (trial.stopped && stopped.length < MAX_LISTED) stopped.push({ ...trial, stopped: trial.stopped });
    if (trial.decisions.some((call) => call.changed) && changed.length < MAX_LISTED) changed.push(trial);
  }
  const prose = (lines: string[]) => lines.flatMap((line) => wrapWords(line, style)).join('\n');
  const sections = [
    totals.rules.length > 0 && rulesTable(totals, style),
    changed.length > 0 && [style.bold('First changed decision'), ...indent(changed.map(firstChange))].join('\n'),
    stopped.length > 0 && stopsTable(stopped, style),
    prose(conclusions(totals, Math.max(changed.length, stopped.length) === MAX_LISTED)),
  ];
  yield `${joinPresent(sections, '\n\n')}\n`;
}

function nameOf({ suite, task, variant, trial }: TrialReplay): string {
  return plainLine(`${suite}/${task} [${variant}] #${trial}`);
}

function firstChange(trial: TrialReplay): string {
  const [call] = trial.decisions.filter(({ changed }) => changed);
  const where =
    call && `${call.subagent ? `${call.subagent}, ` : ''}turn ${call.turn}: ${call.tool} ${DECISIONS[call.decision]}`;
  return `${nameOf(trial)}  ${plainLine(where ?? '')}`;
}

function rulesTable({ rules }: ReplayTotals, style: Style): string {
  const columns: Column<RuleCount>[] = [
    { title: 'Tool', isName: true, text: ({ tool }) => plainLine(tool) },
    { title: 'Would be', isName: true, text: ({ decision }) => DECISIONS[decision] },
    { title: 'Rule', isName: true, text: ({ rule }) => plainLine(rule) },
    { title: 'Calls', text: ({ calls }) => formatCount(calls) },
    { title: 'Changed', text: ({ changed }) => formatCount(changed), dropOrder: 1 },
    { title: 'Hypothetical', text: ({ hypothetical }) => formatCount(hypothetical) },
    { title: 'Trials', text: ({ trials }) => formatCount(trials), dropOrder: 2 },
  ];
  return renderTable(
    columns,
    rules.toSorted((a, b) => b.calls - a.calls),
    style,
  );
}

function stopsTable(trials: readonly Stopped[], style: Style): string {
  const known = (count: number | null) => (count === null ? 'unknown' : formatCount(count));
  const stopOf = ({ stopped }: Stopped) => `${stopped.stop}${stopped.hypothetical ? ' (hypothetical)' : ''}`;
  const columns: Column<Stopped>[] = [
    { title: 'Trial', isName: true, text: nameOf },
    { title: 'Would stop with', isName: true, text: stopOf },
    { title: 'After turn', text: ({ stopped }) => formatCount(stopped.after_turn) },
    { title: 'Turns saved', text: ({ stopped }) => known(stopped.saved.turns) },
    { title: 'Tokens saved', text: ({ stopped }) => known(stopped.saved.tokens), dropOrder: 1 },
    { title: 'Cost saved', text: ({ stopped }) => formatCost(stopped.saved.cost_usd) },
  ];
  return renderTable(columns, trials, style);
}

function savingWords({ turns, tokens, cost_usd }: Saving): string {
  const count = (amount: number | null, noun: string) => (amount === null ? `unknown ${noun}s` : plural(amount, noun));
  return `${count(turns, 'turn')}, ${count(tokens, 'token')} and ${cost_usd === null ? 'an unknown cost' : formatCost(cost_usd)}`;
}

function conclusions(totals: ReplayTotals, isCut: boolean): string[] {
  const { trials, turns, tool_calls, changed, drift, no_transcript, denied, asked, newly_allowed, stopped } = totals;
  const outcome = [
    drift > 0 ? `${formatCount(drift)} drifted` : 'no drift',
    changed > 0 ? `${formatCount(changed)} would change` : 'no decision or ending changes',
  ];
  const lines = [
    `Replayed ${plural(trials - no_transcript, 'trial')} (${plural(turns, 'turn')}, ${plural(tool_calls, 'tool call')}): ${outcome.join(', ')}.`,
    no_transcript > 0 && `Left out, having no transcript: ${plural(no_transcript, 'trial')}.`,
    totals.rules.length > 0 &&
      `The policy would have denied ${plural(denied, 'call')} and sent ${formatCount(asked)} for approval` +
        `${newly_allowed > 0 ? `, and allowed ${formatCount(newly_allowed)} that had been denied or asked about` : ''}.`,
    stopped > 0 && `The caps would have stopped ${plural(stopped, 'trial')}, saving ${savingWords(totals.saved)}.`,
    ...Object.entries(totals.over_limit).map(([limit, calls]) => `${plural(calls, 'call')} went past ${limit}.`),
    ...Object.entries(totals.unchecked).map(
      ([cap, count]) => `${cap} could not be checked for ${plural(count, 'trial')}: the transcript lacks the figures.`,
    ),
    changed > 0 &&
      "After a trial's first changed decision the rest of its transcript is hypothetical: the agent might have acted otherwise.",
    (isCut || drift > MAX_LISTED) && `Each list shows at most ${MAX_LISTED} trials; --json has them all.`,
  ];
  return lines.filter((line) => line !== false);
}
