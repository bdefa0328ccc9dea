/** One thing wrong with what the user wrote. `file` is as the user would type it. */
export interface Problem {
  message: string;
  file?: string;
  line?: number;
}

/** Bad usage, configuration or input, with every problem that was found. The command exits 2. */
export class ConfigError extends Error {
  readonly code = 'config';
  readonly problems: readonly Problem[];

  constructor(problems: string | readonly Problem[]) {
    const list = typeof problems === 'string' ? [{ message: problems }] : problems;
    super(list.map(formatProblem).join('\n'));
    this.name = 'ConfigError';
    this.problems = list;
  }
}

export function formatProblem({ file, line, message }: Problem): string {
  return file ? `${file}${line ? `:${line}` : ''}: ${message}` : message;
}

/** A recording is missing, unreadable, or no longer what the trial asks for. The command exits 4. */
export class DriftError extends Error {
  readonly code = 'drift';
  /** The lines of a short diff, where two values differ. */
  readonly diff: string | undefined;
  readonly turn: number | undefined;

  /** `message` names no task or path, so that one cause shared by many trials can be printed once. */
  constructor(message: string, { turn, diff }: { turn?: number; diff?: string } = {}) {
    super(message);
    this.name = 'DriftError';
    this.diff = diff;
    this.turn = turn;
  }
}

/** Something around the agent broke during a trial: a server died, a worker crashed. Never the agent's failure. */
export class HarnessError extends Error {
  readonly code = 'harness';
  override readonly name = 'HarnessError';
}

/** The message of whatever was thrown, with its causes: network errors hide the useful part there. */
export function describeError(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  const message = error.message || (error instanceof AggregateError ? describeError(error.errors[0]) : error.name);
  const cause = error.cause === undefined ? '' : describeError(error.cause);
  return cause && !message.includes(cause) ? `${message}: ${cause}` : message;
}

export function distinctProblems(problems: readonly Problem[]): Problem[] {
  return [...new Map(problems.map((problem) => [formatProblem(problem), problem])).values()];
}
