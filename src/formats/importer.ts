import type { TrialEvent } from '../core/event.ts';
import type { Grade, TrialError } from '../core/trial.ts';
import type { Log } from './log.ts';

/** One trial as a log tells it. The names that it leaves out are chosen by whoever makes the run. */
export interface ImportedTrial {
  events: TrialEvent[];
  suite?: string | undefined;
  task?: string | undefined;
  variant?: string | undefined;
  /** Counted from 1. */
  trial?: number | undefined;
  grades?: Grade[] | undefined;
  error?: TrialError | undefined;
  /** Epoch milliseconds. */
  startedAt?: number | undefined;
}

export interface Importer {
  /** Judges by the first records. */
  recognises(log: Log): boolean;
  /** The files that are read as parts of this one, and so are no trials of their own. */
  parts?(log: Log): string[];
  /** Throws `ConfigError` for what it cannot read faithfully. */
  read(log: Log): AsyncIterable<ImportedTrial>;
}
