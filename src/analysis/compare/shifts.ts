import { differenceOf, marginOf } from '../../stats/paired-difference.ts';
import { mean } from '../../stats/pass-rate.ts';
import type { Interval } from '../../stats/wilson.ts';
import type { TaskDigest } from './digest.ts';
import { type Evidence, gradedMarks, withoutExtras } from './evidence.ts';

/** A mean per trial on each side, with every compared task weighing the same. Null where a source does not say. */
export interface Shift {
  a: number | null;
  b: number | null;
}

export interface Shifts extends Record<'turns' | 'tokens' | 'cost_usd' | 'latency_ms' | 'denials', Shift> {
  /** By stop reason, the share of trials. */
  stops: Record<string, Shift>;
  /** Calls that the model asked for. */
  tools: Record<string, Shift>;
  /** Each rubric criterion's score, over the trials that it applied to, and the 95% interval of B minus A. */
  criteria: Record<string, Shift & { interval: Interval | null }>;
}

export function shiftsOf(evidence: readonly Evidence[]): Shifts {
  const [meansA, meansB] = [meansOf(evidence.map(({ a }) => a)), meansOf(evidence.map(({ b }) => b))];
  const measure = (name: string) => ({ a: meansA.get(name) ?? null, b: meansB.get(name) ?? null });
  const counts = (prefix: string, isKnown: (means: Means) => boolean) => {
    const count = (means: Means, name: string) => (isKnown(means) ? (means.get(name) ?? 0) : null);
    const names = [...new Set([...meansA.keys(), ...meansB.keys()])].filter((name) => name.startsWith(prefix)).sort();
    return Object.fromEntries(
      names.map((name) => [name.slice(prefix.length), { a: count(meansA, name), b: count(meansB, name) }]),
    );
  };
  const score = (means: Means, name: string) => {
    const scored = means.get(`scored:${name}`);
    return scored ? Number(((means.get(`score:${name}`) ?? 0) / scored).toPrecision(7)) : null;
  };
  const criteria = Object.keys(counts('scored:', () => true));
  return {
    criteria: Object.fromEntries(
      criteria.map((name) => [
        name,
        { a: score(meansA, name), b: score(meansB, name), interval: scoreInterval(evidence, name) },
      ]),
    ),
    turns: measure('turns'),
    tokens: measure('tokens'),
    cost_usd: measure('cost_usd'),
    latency_ms: measure('latency_ms'),
    denials: measure('denials'),
    stops: counts('stop:', (means) => [...means.keys()].some((name) => name.startsWith('stop:'))),
    tools: counts('tool:', (means) => typeof means.get('denials') === 'number'),
  };
}

/** Paired over the tasks that both runs scored. Null where none of them is a sample. */
function scoreInterval(evidence: readonly Evidence[], criterion: string): Interval | null {
  const scores = ({ sums }: TaskDigest) => ({
    passes: sums[`score:${criterion}`] ?? 0,
    trials: sums[`scored:${criterion}`] ?? 0,
  });
  const pairs = evidence
    .map(({ a, b, isExact }) => ({ before: scores(a), after: scores(b), isExact }))
    .filter(({ before, after }) => before.trials > 0 && after.trials > 0);
  if (pairs.every(({ isExact }) => isExact)) return null;
  const [delta, margin] = [mean(pairs.map(differenceOf)), marginOf(pairs)];
  return [Math.max(-1, delta - margin), Math.min(1, delta + margin)];
}

type Means = Map<string, number | null>;

function meansOf(tasks: readonly TaskDigest[]): Means {
  const totals: Means = new Map();
  for (const task of tasks) {
    const trials = withoutExtras(gradedMarks(task)).length;
    for (const name in task.sums) {
      const [total, sum = null] = [totals.get(name), task.sums[name]];
      totals.set(name, total === null || sum === null ? null : (total ?? 0) + sum / trials);
    }
  }
  // Rounded, so that the order of the tasks cannot show as a shift.
  return new Map([...totals].map(([name, total]) => [name, total && Number((total / tasks.length).toPrecision(9))]));
}
