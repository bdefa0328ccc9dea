import { stringifyJson } from '../base/json/json.ts';
import { clip } from '../base/text.ts';
import type { TrialRow } from '../core/trial.ts';
import { ERROR_TITLES, failureReasons } from './result-words.ts';
import { indent, plainText } from './style.ts';

const MAX_SHOWN_TRIALS = 3;
const MAX_SHOWN_CHARS = 500;

/** Why these trials did not pass, for a test runner. `all` are the trials of their task. */
export function describeTrials(rows: readonly TrialRow[], all: readonly TrialRow[]): string {
  const blocks = rows.slice(0, MAX_SHOWN_TRIALS).flatMap((row) => {
    return all.length === 1 ? linesOf(row) : [`${row.variant}, trial ${row.trial}:`, ...indent(linesOf(row))];
  });
  const count = all.length === 1 ? [] : [`${rows.length} of ${all.length} trials did not pass`];
  return plainText([...count, ...blocks].join('\n'));
}

function linesOf({ error, grades, status, answer, tool_calls }: TrialRow): string[] {
  if (error) return [`${ERROR_TITLES[error.kind]}: ${error.message}`, ...indent(error.diff?.split('\n') ?? [])];
  const calls = tool_calls?.map((call) => `${call.name} (${call.status})`).join(', ');
  return [
    ...(status === 'ungraded' ? ['nothing graded this trial'] : failureReasons(grades)),
    ...(calls ? [`calls: ${clip(calls, MAX_SHOWN_CHARS)}`] : []),
    ...(answer ? [`answer: ${stringifyJson(clip(answer, MAX_SHOWN_CHARS))}`] : []),
  ];
}
