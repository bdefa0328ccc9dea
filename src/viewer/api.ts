import type { RunDiff } from '../analysis/compare/diff-types.ts';
import type { blindItem, QueueOptions } from '../analysis/review/review-queue.ts';
import type { RunSummary } from '../analysis/summary/summary.ts';
import type { StopReason, TrialEvent } from '../core/event.ts';
import type { LabelVerdict } from '../core/label.ts';
import type { RunManifest } from '../core/run.ts';
import type { TrialId, TrialRow, TrialStatus } from '../core/trial.ts';

export interface RunCard extends Partial<Pick<RunManifest, 'id' | 'fork' | 'date' | 'mode' | 'git_commit'>> {
  /** Stands for the run in addresses. It is looked up, and never used as a path. */
  name: string;
  suites: string[];
}

export type Overview = Omit<RunSummary, 'failures'>;

/** `variant` is an index into `summary.variants`, and `reason` into `reasons`. */
export type IndexedTrial = [
  variant: number,
  trial: number,
  status: TrialStatus,
  stop: StopReason | null,
  reason: number,
];
export type IndexedTask = [suite: string, task: string, trials: IndexedTrial[]];

/** All that the grid needs of a run, in a few dozen bytes a trial. */
export interface RunIndex {
  summary: Overview;
  warnings: string[];
  tasks: IndexedTask[];
  /** The start of why a trial did not pass. The first is empty. */
  reasons: string[];
}

export interface TrialView {
  /** The answer and the calls are in the events. */
  row: Omit<TrialRow, 'answer' | 'tool_calls'>;
  events: readonly TrialEvent[];
}

/** What the page can ask, of the server or of the data inside an exported file. */
export interface Reports {
  /** Newest first. */
  runs(): Promise<RunCard[]>;
  overview(query: { run: string }): Promise<Overview>;
  index(query: { run: string }): Promise<RunIndex>;
  trial(query: { run: string } & TrialId): Promise<TrialView>;
  /** The keys of the trials that mention `text`. */
  search(query: { run: string; text: string }): Promise<string[]>;
  /** Did `run` get worse than `base`. */
  diff(query: { run: string; base: string }): Promise<RunDiff>;
}

export type BlindItem = ReturnType<typeof blindItem>;

export interface Queue {
  /** Empty if nobody was named and the server knows no user. */
  by: string;
  items: BlindItem[];
}

export interface ItemQuery {
  run: string;
  id: string;
  by: string;
}

/** Only a server offers this. */
export interface ReviewApi {
  queue(query: { run: string; by?: string | undefined } & Omit<QueueOptions, 'by'>): Promise<Queue>;
  events(query: ItemQuery): Promise<TrialEvent[]>;
  /** A null verdict clears the label. */
  label(change: ItemQuery & { verdict: LabelVerdict | null; note?: string | undefined }): Promise<BlindItem>;
}

export const TOKEN_HEADER = 'x-retake-token';

/** An exported file holds its data in blocks of gzipped JSON, so that opening it unpacks only what is shown. */
export const TASKS_PER_BLOCK = 50;
export const blockId = (...parts: (string | number)[]) => `data-${parts.join('-')}`;
