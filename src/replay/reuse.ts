import { DriftError } from '../base/error.ts';
import { isRecord } from '../base/json/json.ts';
import { groupBy } from '../base/maps.ts';
import type { TrialEvent } from '../core/event.ts';
import type { StepKind } from '../core/journal.ts';
import type { ModelResult } from '../core/model/model.ts';
import { roundUsd } from '../core/model/usage.ts';
import { isScrubbed } from '../core/secrets/hidden.ts';
import type { Normaliser } from './drift.ts';
import type { StepAnswer, StepRequest, StepSource } from './journal.ts';
import { inputDrift, type RecordedStep, recordedAnswer, resultDrift } from './recorded-steps.ts';

type Step = { kind: StepKind; input: unknown };

/**
 * Records a trial again without paying twice. A conversation keeps its recorded replies up to its first request that
 * differs, and is live from there. Tools run for real, once each, since later calls need the state that they leave.
 */
export class Reuse {
  /** Whether a model has been called. */
  wentLive = false;
  readonly #keptMessages = new Set<unknown>();
  readonly #replies: Map<string, RecordedStep[]>;
  readonly #others: RecordedStep[];
  readonly #normalise: Normaliser;
  readonly #live: StepSource;
  #differs = false;
  #isInSession = false;

  constructor(steps: readonly RecordedStep[], normalise: Normaliser, live: StepSource) {
    this.#replies = groupBy(steps.filter(isPaid), conversationOf);
    this.#others = steps.filter((step) => !isPaid(step) && step.kind !== 'wait');
    this.#normalise = normalise;
    this.#live = live;
  }

  /** Whether the trial took all the recorded steps and no others, with the recorded results. */
  get isUnchanged(): boolean {
    return !this.#differs && [this.#others, ...this.#replies.values()].every((left) => left.length === 0);
  }

  /** What the replies that were kept had cost, at today's prices. */
  keptUsd(events: readonly TrialEvent[]): number {
    const costs = events.map(
      (event) => event.type === 'model_call' && this.#keptMessages.has(event.message) && event.costUsd,
    );
    return roundUsd(costs.reduce((sum: number, usd) => sum + (usd || 0), 0));
  }

  readonly source: StepSource = (request) => {
    if (isPaid(request)) return this.#reply(request);
    // The order in which a program does things is no result.
    if (request.kind === 'wait' || this.wentLive) return this.#live(request);
    const at = this.#others.findIndex((step) => this.#fits(step, request));
    const [step] = at < 0 ? [] : this.#others.splice(at, 1);
    const recorded = step && recordedAnswer(step, request);
    return recorded && cannotBeRepeated(request) ? recorded : this.#runAgain(request, recorded);
  };

  async #runAgain<K extends StepKind>(request: StepRequest<K>, recorded?: StepAnswer<K>): Promise<StepAnswer<K>> {
    const answer = this.#live(request);
    const actual = await answer;
    if (!recorded || resultDrift(recorded, actual, this.#normalise)) this.#differs = true;
    // Real time varies, and later deadlines should fall where they did.
    else if (answer instanceof Promise) actual.durationMs = recorded.durationMs;
    return actual;
  }

  #reply<K extends StepKind>(request: StepRequest<K>): StepAnswer<K> | Promise<StepAnswer<K>> {
    const left = this.#replies.get(conversationOf(request)) ?? [];
    const step = left.shift();
    const recorded = step && this.#fits(step, request) && !holdsScrubbedReply(step) && recordedAnswer(step, request);
    if (recorded) {
      this.#isInSession ||= request.kind === 'session';
      if (isRecord(step.output)) this.#keptMessages.add(step.output.message);
      return recorded;
    }
    if (request.kind === 'session' && this.#isInSession) {
      throw new DriftError(
        'a result differs from the recording, and a hosted session cannot go on from the middle; use --record-all',
      );
    }
    left.length = 0;
    this.#differs = this.wentLive = true;
    return this.#live(request);
  }

  #fits(step: RecordedStep, request: Step): boolean {
    return step.kind === request.kind && !inputDrift(step.input, request.input, this.#normalise);
  }
}

/** The stub is free, and must be asked every time to keep its place in the script. */
function isPaid({ kind, input }: Step): boolean {
  return kind === 'session' || (kind === 'model' && isRecord(input) && input.model !== 'stub');
}

function conversationOf({ kind, input }: Step): string {
  return `${kind} ${isRecord(input) ? input.thread : ''}`;
}

/** A person's answer, and the date. */
export function cannotBeRepeated({ kind, input }: Step): boolean {
  return kind === 'date' || (kind === 'approval' && isRecord(input) && input.source === 'terminal');
}

/** A real tool must never get the scrubber's mark in place of what the model said. */
function holdsScrubbedReply({ output }: RecordedStep): boolean {
  const reply = output as ModelResult | undefined;
  return reply !== undefined && 'message' in reply && isScrubbed(reply.message);
}
