import { relative } from 'node:path';
import { DriftError } from '../../base/error.ts';
import { shortHash } from '../../base/hash.ts';
import { canonicalJson } from '../../base/json/json.ts';
import { entryOf } from '../../base/maps.ts';
import type { TrialEvent } from '../../core/event.ts';
import type { AskJudge, JudgeRequest } from '../../core/grader.ts';
import { costOf } from '../../core/model/bill.ts';
import { endsTheRun, type Model, type ModelFailure } from '../../core/model/model.ts';
import { addCost } from '../../core/model/usage.ts';
import { isStub, type ModelSpec } from '../../core/spec/model.ts';
import type { Transcript } from '../../core/transcript.ts';
import { transcriptHash } from '../../core/transcript-content.ts';
import type { TrialError } from '../../core/trial.ts';
import { isFreeMode } from '../../plan/options.ts';
import type { PlannedTrial } from '../../plan/plan.ts';
import { stubModel } from '../../providers/stub.ts';
import { cassettePath, readCassette, writeCassette } from '../../replay/cassette-file.ts';
import { createNormaliser } from '../../replay/drift.ts';
import { ClockedJournal, type StepSource } from '../../replay/journal.ts';
import { Player } from '../../replay/player.ts';
import { Recorder } from '../../replay/recorder.ts';
import {
  type CassetteStore,
  INTERRUPTED,
  type LiveSteps,
  type ModelClients,
  type Project,
  type RunChoices,
  type Scrubbers,
} from '../context.ts';

const JUDGE_TIMEOUT_MS = 600_000;

type Talk<T> = (ask: AskJudge) => Promise<T>;

type JudgingContext = Project & RunChoices & CassetteStore & Scrubbers & LiveSteps & ModelClients;

/** The judges of one trial. Each judge request has a recording of its own, so an edit to one question costs that one alone. */
export class Judging {
  readonly events: TrialEvent[] = [];
  /** Undefined until a judge has been called live. */
  paidUsd: number | null | undefined;
  /** A missing recording or an interrupt, which is more than one grader's error. */
  error: TrialError | undefined;
  readonly #trial: PlannedTrial;
  readonly #transcript: Transcript;
  readonly #context: JudgingContext;
  readonly #isStored: boolean;
  readonly #stubs = new Map<string, Model>();
  readonly #answers = new Map<string, Promise<unknown>>();
  readonly #deadEnds = new Map<string, Error>();
  readonly #cassetteIds: string[] = [];

  /** `isStored` marks the transcript of an earlier run, which may not be the one that the suite now gives. */
  constructor(trial: PlannedTrial, transcript: Transcript, context: JudgingContext, isStored: boolean) {
    this.#trial = trial;
    this.#transcript = transcript;
    this.#context = context;
    this.#isStored = isStored;
  }

  /** One id for the cassettes that were played or written. */
  get recording(): string | undefined {
    return this.#cassetteIds.length > 0 ? shortHash(this.#cassetteIds.toSorted().join()) : undefined;
  }

  consult<T>(judge: JudgeRequest, talk: Talk<T>): Promise<T> {
    const spec = judge.model;
    if (isStub(spec)) {
      const key = canonicalJson([spec, judge.place]);
      const stub = entryOf(this.#stubs, key, () => stubModel(spec));
      return talk(this.#asker(stub, judge, this.#context.live, false));
    }
    const name = shortHash(canonicalJson({ ...judge, model: spec.id, params: spec.params }));
    // A question that is asked twice shares its recording, and so must share its answer.
    return entryOf(this.#answers, name, () => this.#answer(`judge-${name}`, spec, judge, talk)) as Promise<T>;
  }

  async #answer<T>(part: string, spec: ModelSpec, judge: JudgeRequest, talk: Talk<T>): Promise<T> {
    const { mode, cwd, live, redactor } = this.#context;
    const model = this.#context.liveModel(spec);
    if (mode === 'live') return talk(this.#asker(model, judge, live, true));

    const eventCount = this.events.length;
    const { path, ...found } = await this.#findRecording(part, (source) =>
      talk(this.#asker(model, judge, source, false)),
    );
    if ('value' in found && mode !== 'record-all') {
      this.#cassetteIds.push(found.id);
      return found.value;
    }
    this.events.length = eventCount;
    if ('drift' in found && isFreeMode(mode)) {
      const { message, diff } = found.drift;
      this.error ??= { kind: 'drift', message: `judge: ${message}`, diff, cassette: relative(cwd, path) };
      throw found.drift;
    }
    const recorder = new Recorder();
    const value = await talk(this.#asker(model, judge, recorder.wrap(live), true));
    this.#cassetteIds.push(writeCassette(path, this.#trial.id, recorder.serialise(redactor)));
    return value;
  }

  /** Grading an earlier run never records over the suite's own recording of another transcript. */
  async #findRecording<T>(part: string, play: (source: StepSource) => Promise<T>) {
    const own = await this.#replay(part, play);
    if (!this.#isStored || 'value' in own) return own;
    const apart = await this.#replay(`${part}-${transcriptHash(this.#transcript.events)}`, play);
    return 'value' in apart || own.exists ? apart : own;
  }

  async #replay<T>(
    part: string,
    play: (source: StepSource) => Promise<T>,
  ): Promise<{ path: string } & ({ value: T; id: string } | { drift: DriftError; exists: boolean })> {
    const path = cassettePath(this.#context.cassettes, this.#trial.id, part);
    try {
      const cassette = readCassette(path);
      if (!cassette) return { path, drift: new DriftError('there is no recording'), exists: false };
      const player = new Player(cassette, createNormaliser(this.#context.redactor, this.#trial.cell.agent.masks));
      const value = await play(player.source);
      player.finish();
      return { path, value, id: cassette.id };
    } catch (error) {
      if (error instanceof DriftError) return { path, drift: error, exists: true };
      throw error;
    }
  }

  #asker(model: Model, { system, output }: JudgeRequest, source: StepSource, isPaid: boolean): AskJudge {
    const { id, params } = model.spec;
    const journal = new ClockedJournal(source);
    return async (content) => {
      if (isPaid && this.#deadEnds.has(id)) throw this.#deadEnds.get(id);
      const messages = [{ role: 'user', ...content } as const];
      const request = { thread: 'judge', model: id, params, system, tools: [], output, messages };
      const result = await journal.step('model', request, (step) => model.call(request, step), JUDGE_TIMEOUT_MS);
      const call = {
        atMs: this.#nowMs(),
        turn: 0,
        purpose: 'judge',
        model: id,
        durationMs: result.durationMs,
      } as const;
      if (result.ended === 'interrupted') this.error = INTERRUPTED;
      const answer = result.ended === 'done' ? result.value : { failure: { kind: result.ended, message: 'no reply' } };
      if ('failure' in answer) {
        this.events.push({ type: 'model_failure', ...call, failure: answer.failure });
        const error = new Error(describeFailure(id, answer.failure));
        if (endsTheRun(answer.failure)) this.#deadEnds.set(id, error);
        throw error;
      }
      const { listCostUsd: _, warnings: __, ...reply } = answer;
      const costUsd = costOf(model.spec, answer);
      this.events.push({ type: 'model_call', ...call, ...reply, costUsd });
      if (isPaid) this.paidUsd = addCost(this.paidUsd === undefined ? 0 : this.paidUsd, costUsd);
      return answer;
    };
  }

  #nowMs(): number {
    const last = this.events.at(-1);
    return last && 'durationMs' in last ? last.atMs + last.durationMs : (this.#transcript.durationMs ?? 0);
  }
}

function describeFailure(id: string, { kind, message }: { kind: string } & Pick<ModelFailure, 'message'>): string {
  return kind === 'context_overflow'
    ? `the transcript is too long for the judge ${id}, and is never cut: ${message}`
    : `the judge ${id} failed (${kind}): ${message}`;
}
