import type { JsonObject } from '../base/json/json.ts';
import type { ForkChange, ForkOrigin } from './fork.ts';
import type { Spend } from './model/spend.ts';
import type { GateRules } from './spec/thresholds.ts';

export type Env = Readonly<Record<string, string | undefined>>;

export type RunMode = 'replay' | 'record' | 'record-all' | 'live' | 'verify';

/** A suite as it stood when a run began. */
export interface SuiteSnapshot {
  name: string;
  /** Relative to the folder in which the command ran. */
  file: string;
  /** Each variant's resolved agent configuration, with its policy written out. */
  variants: Record<string, JsonObject>;
  /** Without it, any failed trial fails the run. */
  gate?: GateRules | undefined;
}

/** Part `index` of `count`, from 1. */
export interface Shard {
  index: number;
  count: number;
}

/** `run.json` */
export interface RunManifest {
  format: 'retake-run';
  version: number;
  id: string;
  /** ISO 8601. */
  date: string;
  mode: RunMode | 'import';
  /** The version of Retake that wrote the run. */
  retake: string;
  git_commit: string | null;
  /** False until every planned trial has its row. */
  complete: boolean;
  /** Of an adaptive run: those of its first round. */
  planned_trials: number;
  /** The limits of a run that chose its trials as it went: the most rounds, and the most trials of one task. */
  adaptive?: { rounds: number; depth: number } | undefined;
  /** Why the run ended early, where it did. */
  halted?: { kind: 'interrupted' | 'provider' | 'budget'; message: string } | undefined;
  /** The command's arguments that chose the trials, to print commands that choose them again. */
  selection: string[];
  /** For a run that `evals grade` made: the earlier run, then the arguments that chose the graders. */
  regraded?: string[] | undefined;
  /** For such a run: the id of the run that played its trials. */
  origin?: string | undefined;
  /** For a run that `evals fork` made. Its trials share their beginning, so they are never pooled with others. */
  fork?: (ForkOrigin & { change: ForkChange }) | undefined;
  shard?: Shard | undefined;
  /** What `--resume` goes on with, beside `mode` and `selection`. */
  settings?: RunSettings | undefined;
  /** A hash of each file and fixture folder that decides the trials, by path. */
  inputs?: Record<string, string> | undefined;
  /** What was spent on attempts that have no row, since they were tried again. */
  retried?: Spend | undefined;
  suites: SuiteSnapshot[];
}

export interface RunSettings {
  concurrency?: number | undefined;
  max_cost_usd?: number | undefined;
  traces: boolean;
  queue?: QueueAddress | undefined;
  /** A hash of each model server's address, by the variable that chooses it. */
  endpoints?: Record<string, string> | undefined;
}

export interface QueueAddress {
  url: string;
  /** Whether credentials, or options that may hold some, were left out of it. */
  is_partial: boolean;
}

export const EXIT = { passed: 0, failed: 1, usage: 2, unevaluated: 3, drift: 4, interrupted: 130 } as const;
export type ExitCode = (typeof EXIT)[keyof typeof EXIT];
