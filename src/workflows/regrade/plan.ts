import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { ConfigError } from '../../base/error.ts';
import { stringifyJson } from '../../base/json/json.ts';
import { entryOf } from '../../base/maps.ts';
import { plural } from '../../base/text.ts';
import type { SuiteSnapshot } from '../../core/run.ts';
import { checkModelFlag } from '../../core/spec/model.ts';
import { type TrialId, type TrialRow, trialKey } from '../../core/trial.ts';
import type { Rubric } from '../../graders/judge/rubric-schema.ts';
import type { Cell } from '../../plan/plan.ts';
import type { StoredRun } from '../../store/reader.ts';
import { agentFor } from '../../suite/agent-for.ts';
import { loadSuites } from '../../suite/load.ts';
import { isRubric, loadRubric } from '../../suite/rubrics.ts';
import type { Suite, Task } from '../../suite/types.ts';
import { type Regraded, withTodaysThresholds } from './thresholds.ts';

export interface GraderChoice {
  /** Suite files, or one rubric. By default, the suites that the run was made from, as they are now. */
  suites?: readonly string[] | undefined;
  /** `agent` or a file, in place of each task's rubric. */
  rubric?: string | undefined;
  /** A model, in place of the suites' judge. */
  judge?: string | undefined;
}

export interface RegradePlan {
  cells: Cell[];
  /** Undefined for a trial that has no graders. */
  cellOf(id: TrialId): Cell | undefined;
  trialCount: number;
  suites: SuiteSnapshot[];
  /** The stored errors that grading cannot mend, by `trialKey`. */
  errors: Map<string, NonNullable<TrialRow['error']>>;
  /** Says which tasks have no graders, if any. */
  leftOut: string | undefined;
}

const NO_SUITE: Suite = { name: '', file: '', path: '', agent: {}, tasks: [], taskStarts: [], files: [] };

/** Finds today's graders for each stored trial. Throws `ConfigError` if there are none at all. */
export async function planRegrade(run: StoredRun, choice: GraderChoice, cwd: string): Promise<RegradePlan> {
  const { suites, rubric } = await loadGraders(run, choice, cwd);
  const find = taskFinder(suites, rubric, await standInFor(run, suites));
  const cells = new Map<string, Cell | undefined>();
  const cellKey = (id: TrialId) => trialKey({ ...id, trial: 0 });
  const errors: RegradePlan['errors'] = new Map();
  const missing = new Set<string>();
  const regraded = new Map<string, Regraded>();
  let trialCount = 0;
  for await (const row of run.rows()) {
    trialCount++;
    // An error beside grades came from grading.
    if (row.error && row.grades.length === 0) errors.set(trialKey(row), row.error);
    const found = find(row);
    if (found) {
      const group = entryOf(regraded, row.suite, () => ({ suite: found.suite, tasks: new Map(), mostTrials: 0 }));
      group.tasks.set(row.task, found.task);
      group.mostTrials = Math.max(group.mostTrials, row.trial);
    }
    if (cells.has(cellKey(row))) continue;
    if (!found) missing.add(`${row.suite}/${row.task}`);
    cells.set(cellKey(row), found && { ...found, variant: row.variant, agent: agentOf(found, row.variant), trials: 1 });
  }
  if (trialCount === 0) throw new ConfigError(`${run.ref} holds no trials.`);
  const leftOut =
    `no graders were found for ${plural(missing.size, 'task')}, such as ${[...missing].slice(0, 3).join(', ')}. ` +
    'Pass --suite with a suite that has these task ids, or --rubric with `agent` or a rubric file';
  const planned = [...cells.values()].filter((cell) => cell !== undefined);
  if (planned.length === 0) throw new ConfigError(leftOut);
  const cellOf = (id: TrialId) => cells.get(cellKey(id));
  // A fork's few trials are held to no suite's thresholds.
  const withThresholds = run.manifest.fork ? run.manifest.suites : withTodaysThresholds(run.manifest.suites, regraded);
  return {
    cells: planned,
    cellOf,
    trialCount,
    suites: withThresholds,
    errors,
    leftOut: missing.size > 0 ? leftOut : undefined,
  };
}

/** Graders read the variant's workspace, sandbox and masks. A model after `@` or an ablation after `~` changes none of those. */
function agentOf({ suite, task }: Pick<Cell, 'suite' | 'task'>, variant: string): Cell['agent'] {
  const layers = task.suiteVariants ?? suite.variants;
  return agentFor(suite, task, layers?.[variant] ?? layers?.[variant.replace(/[@~].*/, '')]);
}

async function loadGraders(run: StoredRun, choice: GraderChoice, cwd: string) {
  const named = choice.suites ?? [];
  const rubrics = [...named.filter((path) => isRubric(path, cwd)), ...(choice.rubric ? [choice.rubric] : [])];
  if (rubrics.length > 1) throw new ConfigError(`give one rubric, not ${rubrics.join(' and ')}`);
  const rubric = rubrics[0] === undefined ? undefined : await loadRubric(rubrics[0], cwd);

  let paths = named.filter((path) => !rubrics.includes(path));
  if (paths.length === 0 && !(await isImported(run))) {
    // With a rubric to go by, a run can be graded away from its suites.
    paths = run.manifest.suites.map(({ file }) => file).filter((file) => !rubric || existsSync(resolve(cwd, file)));
  }
  const loaded = paths.length > 0 ? await loadSuites(paths, cwd) : [NO_SUITE];
  const id = choice.judge;
  if (id !== undefined) checkModelFlag('--judge', id);
  const withJudge = (suite: Suite) =>
    id === undefined || id === suite.judge?.id ? suite : { ...suite, judge: { id } };
  return { suites: loaded.map(withJudge), rubric };
}

async function isImported(run: StoredRun): Promise<boolean> {
  for await (const { source } of run.rows()) return source === 'import';
  return false;
}

/** A suite of one task that matches no imported id grades all of them, since users rarely choose those ids. */
async function standInFor(run: StoredRun, suites: readonly Suite[]): Promise<Task | undefined> {
  const [lone, other] = suites.flatMap(({ tasks }) => tasks);
  if (!lone || other) return undefined;
  for await (const { source, task } of run.rows()) if (source !== 'import' || task === lone.id) return undefined;
  return lone;
}

/** Gives one object for a task, whichever variant asks. */
function taskFinder(suites: readonly Suite[], rubric: Rubric | undefined, standIn: Task | undefined) {
  const index = suites.map((suite) => ({ suite, tasks: new Map(suite.tasks.map((task) => [task.id, task])) }));
  const found = new Map<string, Pick<Cell, 'suite' | 'task'> | undefined>();

  function search(row: TrialRow): Pick<Cell, 'suite' | 'task'> | undefined {
    const named = index.filter(({ suite }) => suite.name === row.suite);
    const searched = named.length > 0 ? named : index;
    const holders = searched.filter(({ tasks }) => tasks.has(row.task));
    const [home, other] = holders.length > 0 ? holders : searched;
    if (!home || (other && (holders.length > 0 || !rubric))) return undefined;
    const { suite } = home;
    const task = home.tasks.get(row.task) ?? standIn ?? { id: row.task, prompt: '', expect: [], rubric: suite.rubric };
    const chosen: Task = rubric || standIn ? { ...task, rubric: rubric ?? task.rubric } : task;
    return chosen.expect.length > 0 || chosen.rubric ? { suite, task: chosen } : undefined;
  }

  return (row: TrialRow) => {
    const key = stringifyJson([row.suite, row.task]);
    if (!found.has(key)) found.set(key, search(row));
    return found.get(key);
  };
}
