import type { AgentConfig } from '../../agent/config.ts';
import { HarnessError } from '../../base/error.ts';
import { canonicalJson, isRecord } from '../../base/json/json.ts';
import { groupBy } from '../../base/maps.ts';
import type { StepKind, Steps } from '../../core/journal.ts';
import type { Normaliser } from '../../replay/drift.ts';
import type { StepAnswer, StepRequest, StepSource } from '../../replay/journal.ts';
import { type RecordedStep, recordedAnswer } from '../../replay/recorded-steps.ts';
import { isModelStep } from '../../replay/recorder.ts';
import { isFaked } from '../../trial/recorded-code.ts';

/** What is answered where only the real world could tell. */
const STAND_INS: { [K in StepKind]?: Steps[K]['output'] } = {
  model: { message: { role: 'assistant', text: '', calls: [] }, finish: 'done', usage: null, listCostUsd: 0 },
  tool: { status: 'ok', output: 'Not run: no real tool runs in an audit.' },
  approval: { approved: false, by: 'nobody' },
  tool_list: { tools: [] },
  hook: { answer: null },
  command: { exitCode: 0, output: '' },
  file: { text: null },
};

/**
 * Answers a trial that may leave its recording: each conversation gets its recorded replies in order, and every other
 * step the recorded answer to the same question. Of the live world, only stubs, fakes and scripted approvals are asked.
 */
export class LenientSource {
  /** The kinds of step that got a stand-in. */
  readonly standIns = new Set<StepKind>();
  readonly #recorded: Map<string, RecordedStep[]>;
  readonly #agent: AgentConfig;
  readonly #live: StepSource;
  readonly #normalise: Normaliser;
  #repliesLeft: number;

  /** `maxReplies` ends a script that only a lifted limit would have ended. */
  constructor(
    steps: readonly RecordedStep[],
    options: { agent: AgentConfig; live: StepSource; normalise: Normaliser; maxReplies?: number | undefined },
  ) {
    this.#agent = options.agent;
    this.#live = options.live;
    this.#normalise = options.normalise;
    this.#repliesLeft = options.maxReplies ?? Number.POSITIVE_INFINITY;
    this.#recorded = groupBy(steps, (step) => this.#keyOf(step));
  }

  readonly source: StepSource = (request) => {
    if (request.kind === 'workspace') return done({}, 0);
    if (isModelStep(request) && request.input.model === 'stub') {
      return this.#repliesLeft-- > 0 ? this.#live(request) : this.#standIn(request.kind, 0);
    }
    const recorded = this.#recorded.size > 0 ? this.#recorded.get(this.#keyOf(request))?.shift() : undefined;
    if (!recorded) return this.#isSimulated(request) ? this.#live(request) : this.#standIn(request.kind, 0);
    return recordedAnswer(recorded, request) ?? this.#standIn(request.kind, recorded.ms);
  };

  /** A guard is asked about one call, so its answer belongs to that question and not to a place in line. */
  #keyOf({ kind, input }: { kind: StepKind; input: unknown }): string {
    if (kind !== 'model' || !isRecord(input)) return kind + canonicalJson(this.#normalise(input));
    return canonicalJson([kind, input.thread, input.thread === 'guard' && this.#normalise(input.messages)]);
  }

  #isSimulated(request: StepRequest): boolean {
    return request.kind === 'date' || request.kind === 'outcome' || isFaked(this.#agent, request);
  }

  #standIn<K extends StepKind>(kind: K, durationMs: number): StepAnswer<K> {
    if (!STAND_INS[kind]) throw new HarnessError(`a ${kind} step cannot be answered offline`);
    this.standIns.add(kind);
    return done(STAND_INS[kind], durationMs);
  }
}

function done<K extends StepKind>(value: unknown, durationMs: number): StepAnswer<K> {
  return { ended: 'done', value: value as Steps[K]['output'], durationMs };
}
