import { ConfigError } from '../../base/error.ts';
import { stringifyJson } from '../../base/json/json.ts';
import { entryOf } from '../../base/maps.ts';
import { clip } from '../../base/text.ts';
import type { TaskDigest, TaskId } from './digest.ts';

export interface Pairing<B> {
  pairs: [a: TaskDigest, b: B][];
  added: B[];
  removed: TaskDigest[];
}

export interface Named<Task> {
  ref: string;
  tasks: readonly Task[];
}

/**
 * Joins on suite, task id and variant, never on position. A suite with one variant on each side pairs up whatever the
 * variants are called, and imports, whose suites are named after files, pair on the task id alone.
 * Throws `ConfigError` where nothing pairs.
 */
export function pairTasks<B extends TaskId & { kind?: TaskDigest['kind'] }>(
  a: Named<TaskDigest>,
  b: Named<B>,
): Pairing<B> {
  const suitesA = new Set(a.tasks.map(({ suite }) => suite));
  const byIdAlone =
    [a, b].some(({ tasks }) => tasks.some(({ kind }) => kind === 'imported')) &&
    !b.tasks.some(({ suite }) => suitesA.has(suite)) &&
    [a, b].every(({ tasks }) => hasDistinctIds(tasks));
  const suiteOf = ({ suite }: TaskId) => (byIdAlone ? '' : suite);
  const [variantsA, variantsB] = [variantsBySuite(a.tasks, suiteOf), variantsBySuite(b.tasks, suiteOf)];
  const keyOf = (id: TaskId) => {
    const suite = suiteOf(id);
    const isLone = variantsA.get(suite)?.size === 1 && variantsB.get(suite)?.size === 1;
    return stringifyJson([suite, id.task, isLone ? '' : id.variant]);
  };
  const unpaired = new Map(a.tasks.map((task) => [keyOf(task), task]));
  const pairs: Pairing<B>['pairs'] = [];
  const added: B[] = [];
  for (const task of b.tasks) {
    const key = keyOf(task);
    const partner = unpaired.get(key);
    unpaired.delete(key);
    if (partner) pairs.push([partner, task]);
    else added.push(task);
  }
  if (pairs.length === 0) throw nothingInCommon(a, b, suiteOf);
  return { pairs, added, removed: [...unpaired.values()] };
}

function hasDistinctIds(tasks: readonly TaskId[]): boolean {
  return new Set(tasks.map(({ task, variant }) => stringifyJson([task, variant]))).size === tasks.length;
}

function variantsBySuite(tasks: readonly TaskId[], suiteOf: (id: TaskId) => string): Map<string, Set<string>> {
  const variants = new Map<string, Set<string>>();
  for (const id of tasks) entryOf(variants, suiteOf(id), () => new Set()).add(id.variant);
  return variants;
}

function nothingInCommon(a: Named<TaskId>, b: Named<TaskId>, suiteOf: (id: TaskId) => string): ConfigError {
  const keyOf = (id: TaskId) => stringifyJson([suiteOf(id), id.task]);
  const tasksA = new Set(a.tasks.map(keyOf));
  const holds = (nameOf: (id: TaskId) => string) =>
    [a, b].map(({ ref, tasks }) => `${ref} has ${listed(tasks.map(nameOf))}`).join('; ');
  return new ConfigError(
    b.tasks.some((id) => tasksA.has(keyOf(id)))
      ? `${a.ref} and ${b.ref} have no variant in common: ${holds(({ variant }) => variant)}. Choose with RUN@VARIANT.`
      : `${a.ref} and ${b.ref} have no task in common: ${holds(({ suite, task }) => `${suite}/${task}`)}.`,
  );
}

/** The first few distinct names, for an error message. */
export function listed(names: readonly string[]): string {
  const distinct = [...new Set(names)];
  const more = distinct.length > 5 ? ` and ${distinct.length - 5} more` : '';
  const first = distinct.slice(0, 5).map((name) => clip(name, 80));
  return first.length > 0 ? first.join(', ') + more : 'none';
}
