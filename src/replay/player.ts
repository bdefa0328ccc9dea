import { DriftError } from '../base/error.ts';
import { isRecord } from '../base/json/json.ts';
import { plural } from '../base/text.ts';
import { MAIN_THREAD, type StepKind } from '../core/journal.ts';
import type { Cassette } from './cassette-file.ts';
import { type Normaliser, shortDiff } from './drift.ts';
import type { StepAnswer, StepRequest, StepSource } from './journal.ts';
import { inputDrift, type RecordedStep, recordedAnswer, recordedSteps, resultDrift } from './recorded-steps.ts';
import { isModelStep } from './recorder.ts';

/** Answers from a cassette: steps are found by position and checked by content. It never calls anything. */
export class Player {
  readonly #steps: Generator<RecordedStep, undefined>;
  readonly #normalise: Normaliser;
  #turn = 0;

  constructor(cassette: Cassette, normalise: Normaliser) {
    this.#steps = recordedSteps(cassette);
    this.#normalise = normalise;
  }

  readonly source: StepSource = (request) => this.#answer(request);

  /** As `source`, but the chosen steps also run again, and must answer as recorded. */
  checking(live: StepSource, runsAgain: (request: StepRequest) => boolean): StepSource {
    return (request) => {
      const recorded = this.#answer(request);
      if (!runsAgain(request)) return recorded;
      const turn = this.#turn;
      const check = (actual: typeof recorded) => {
        const drift = actual.ended !== 'interrupted' && resultDrift(recorded, actual, this.#normalise);
        if (!drift) return actual;
        const message = `${describe(request)} now gives another result than the recording, at ${drift.field}`;
        throw new DriftError(message, { turn, diff: drift.diff });
      };
      const actual = live(request);
      // A fake's time is what the suite says today. Real time differs from run to run.
      if (!(actual instanceof Promise)) return check(actual);
      return actual.then(check).then((result) => (result.ended === 'interrupted' ? result : recorded));
    };
  }

  /** Throws when the trial ended before its recording did. */
  finish(): void {
    const unused = [...this.#steps];
    const [next] = unused;
    if (!next) return;
    const message = `the trial ended with ${plural(unused.length, 'recorded step')} unused, the first being ${describe(next)}`;
    throw new DriftError(message, { turn: this.#turn });
  }

  #answer<K extends StepKind>(request: StepRequest<K>): StepAnswer<K> {
    if (isModelStep(request) && request.input.thread === MAIN_THREAD) this.#turn++;
    const turn = this.#turn;
    const recorded = this.#steps.next().value;
    if (!recorded)
      throw new DriftError(`the recording is exhausted, and the trial goes on to ${describe(request)}`, { turn });
    if (recorded.kind !== request.kind) {
      const diff = shortDiff(describe(recorded), describe(request));
      throw new DriftError('the trial takes another step than the recording', { turn, diff });
    }
    const drift = inputDrift(recorded.input, request.input, this.#normalise);
    if (drift)
      throw new DriftError(`${describe(request)} differs from the recording at ${drift.field}`, {
        turn,
        diff: drift.diff,
      });

    const answer = recordedAnswer(recorded, request);
    if (answer) return answer;
    const diff = shortDiff(`${recorded.ms / 1000} s`, `${request.timeoutMs / 1000} s`);
    throw new DriftError(`${describe(request)} timed out in the recording, and now has a later deadline`, {
      turn,
      diff,
    });
  }
}

function describe({ kind, input }: { kind: StepKind; input: unknown }): string {
  const name = isRecord(input) && typeof input.name === 'string' ? input.name : '';
  const thread = isRecord(input) ? input.thread : undefined;
  if (kind === 'model') return thread === MAIN_THREAD ? 'the model request' : `the model request of ${thread}`;
  if (kind === 'hook') return `the ${name} hook`;
  if (kind === 'file') return `the reading of ${name}`;
  if (kind === 'wait') return "the agent's input";
  if (kind === 'tool') return `the call to ${name}`;
  return name ? `the ${kind} of ${name}` : `the ${kind}`;
}
