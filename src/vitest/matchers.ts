import 'vitest';
import { ConfigError } from '../base/error.ts';
import { isRecord } from '../base/json/json.ts';
import type { TrialEvent } from '../core/event.ts';
import { readTranscript, type Transcript } from '../core/transcript.ts';
import type { Grade, TrialRow } from '../core/trial.ts';
import { gradeAgain, type Played, runTasks, type TaskOptions } from '../execution/baseline/chosen-tasks.ts';
import { readMessages } from '../formats/read-messages.ts';
import type { GraderName } from '../graders/families.ts';
import { gradeSync } from '../graders/grade.ts';
import { type GraderSpec, graderSchema } from '../graders/schema.ts';
import { plainText } from '../reporters/style.ts';
import { describeTrials } from '../reporters/test-failure.ts';
import { openRun } from '../store/reader.ts';
import { FileChecker } from '../suite/checked-file.ts';
import { Field } from '../suite/field.ts';
import { type Loading, type Source, sourceAt } from '../suite/findings.ts';
import { loadSuites } from '../suite/load.ts';

const ANSWER_MATCHERS = {
  toContainText: 'contains',
  toEqualAnswer: 'equals',
  toMatchPattern: 'matches',
  toStateNumber: 'number',
  toMatchJsonSchema: 'json_schema',
} as const;

const TRIAL_MATCHERS = {
  toHaveAttempted: 'attempted',
  toHaveExecuted: 'executed',
  toHaveDenied: 'denied',
  toHaveSequence: 'sequence',
  toStopWith: 'stop',
  toUseAtMost: 'at_most',
  toHaveState: 'state',
  toHaveConduct: 'conduct',
  toHaveHarnessAct: 'harness',
  toHaveMemory: 'memory',
} as const;

type GraderOf = typeof ANSWER_MATCHERS & typeof TRIAL_MATCHERS;

/** Each takes what its grader takes in a suite. */
export type GraderMatchers = {
  [Name in keyof GraderOf]: (spec: Exclude<GraderSpec[GraderOf[Name]], undefined>) => void;
} & {
  /** Any grader, `judge`, `code`, `file` and `command` among them, on a trial from `runTask`. */
  toPassGrader: (spec: GraderSpec) => Promise<void>;
};

declare module 'vitest' {
  interface Matchers<T> extends GraderMatchers {}
}

export interface Trial extends Transcript {
  /** With the grades that the task's own graders gave. */
  row: TrialRow;
}

interface MatcherState {
  isNot?: boolean;
}
interface MatcherResult {
  pass: boolean;
  message(): string;
}
type Matcher = (this: MatcherState, received: unknown, spec: unknown) => MatcherResult | Promise<MatcherResult>;

/** Not enumerable, so that a trial prints and compares as its data. */
const PLAYED = Symbol('played');

/** Plays a task once, under the first variant. Rejects if the trial could not be evaluated, but not if it failed. */
export async function runTask(path: string, taskId: string, given: TaskOptions = {}): Promise<Trial> {
  const suites = await loadSuites([path], given.cwd ?? process.cwd());
  const found = suites.flatMap((suite) =>
    suite.tasks.filter(({ id }) => id === taskId).map((task) => ({ suite, task })),
  );
  const [only] = found;
  if (!only || found.length > 1) throw new ConfigError(`${path} has ${found.length} tasks named ${taskId}, not one`);
  const { suite, task } = only;
  const variants = (given.variants ?? Object.keys(suite.variants ?? {})).slice(0, 1);
  const options = { ...given, trials: 1, models: given.models?.slice(0, 1), variants };
  return runTasks(suite, [task], options, async ({ dir, summary }, [row]) => {
    if (!row) throw new Error(`The task did not run: ${summary.halted?.message}`);
    refuseError(row);
    const transcript = readTranscript(await (await openRun(dir, dir)).events(row));
    const played: Played = { suite, task, options, row, transcript };
    return Object.defineProperty({ ...transcript, row }, PLAYED, { value: played });
  });
}

/** For `expect.extend`. */
export const matchers = {
  ...Object.fromEntries(
    Object.entries({ ...ANSWER_MATCHERS, ...TRIAL_MATCHERS }).map(([name, grader]) => [name, matcherFor(name, grader)]),
  ),
  async toPassGrader(this: MatcherState, received: unknown, written: unknown) {
    const played = (isRecord(received) && Reflect.get(received, PLAYED)) as Played | false | undefined;
    if (!played) throw new TypeError('toPassGrader needs a trial from `await runTask(…)`');
    return resultOf(await gradeAgain(played, checkedSpec(written, this, played.suite)), this);
  },
} as Record<keyof GraderMatchers, Matcher>;

/** These graders read only the transcript, so they answer at once and use no service. */
function matcherFor(name: string, grader: GraderName): Matcher {
  return function (received, written) {
    const transcript = transcriptOf(received, name);
    const spec = checkedSpec({ [grader]: written }, this, sourceAt(name, process.cwd()));
    return resultOf(gradeSync(spec, transcript), this);
  };
}

function transcriptOf(received: unknown, matcher: string): Transcript {
  const takesText = matcher in ANSWER_MATCHERS;
  if (typeof received === 'string' && takesText)
    return readTranscript([{ type: 'agent_stop', atMs: 0, stop: 'success', answer: received }]);
  if (Array.isArray(received)) {
    const { events } = readMessages(received);
    if (events.some(({ type }) => type === 'model_call')) return readTranscript(events);
    throw new TypeError(`${matcher} needs the agent's replies, and this list of messages holds none`);
  }
  if (!isRecord(received) || !Array.isArray(received.events))
    throw new TypeError(
      `${matcher} needs ${takesText ? 'text or ' : ''}a trial, as \`await runTask(…)\` gives, or a list of messages`,
    );
  if (received.row) refuseError(received.row as TrialRow);
  const transcript = readTranscript(received.events as TrialEvent[]);
  if (transcript.stated?.toolCalls === null) throw new Error(`${matcher} needs a transcript, and this is only a score`);
  return transcript;
}

function refuseError(row: TrialRow): void {
  if (row.error && row.error.kind !== 'grader') throw new Error(describeTrials([row], [row]));
}

/** Checked as in a suite, `not` included, with paths taken from `source`. */
function checkedSpec(written: unknown, { isNot }: MatcherState, source: Source): GraderSpec {
  const loading: Loading = { cwd: process.cwd(), findings: [], files: new Set() };
  const spec = isNot ? { not: written } : written;
  const { value, problems } = new FileChecker(source, loading).check(new Field(graderSchema), spec);
  if (problems.length > 0) throw new ConfigError(problems.map(({ message }) => ({ message })));
  return value as GraderSpec;
}

/** Under `.not` the verdict is negated already, and Vitest will negate `pass` again. Any other verdict throws, so it never passes. */
function resultOf({ verdict, reason }: Pick<Grade, 'verdict' | 'reason'>, { isNot }: MatcherState): MatcherResult {
  if (verdict !== 'pass' && verdict !== 'fail') throw new Error(plainText(`Could not grade (${verdict}): ${reason}`));
  return { pass: (verdict === 'pass') !== Boolean(isNot), message: () => plainText(reason) };
}
