import { shortHash } from '../../base/hash.ts';
import { stringifyJson } from '../../base/json/json.ts';
import { entryOf } from '../../base/maps.ts';
import type { TrialId, TrialRow } from '../../core/trial.ts';

const MAX_EXAMPLES = 3;

export interface Example extends TrialId {
  /** Where drift showed. */
  turn?: number | undefined;
}

/** Something that one or more trials have in common. */
export type Group<Shared> = Shared & {
  count: number;
  /** The first few of those trials. */
  examples: Example[];
};

export interface Grouper<Shared> {
  add(shared: Shared, row: TrialRow, order: number): void;
  list(): Group<Shared>[];
}

interface Members {
  count: number;
  examples: { order: number; example: Example }[];
}

/**
 * Groups trials by equal `shared` values. All groups are counted, but only the first `limit` in plan order keep their
 * text, shortened by `shorten`. The result does not depend on the order of arrival.
 */
export function createGrouper<Shared extends object>(
  limit: number,
  shorten: (shared: Shared) => Shared,
): Grouper<Shared> {
  const groups = new Map<string, Members>();
  let kept: { order: number; shared: Shared; members: Members }[] = [];
  return {
    add(shared, { suite, task, variant, trial, error }, order) {
      const key = shortHash(stringifyJson(shared));
      const members = entryOf(groups, key, () => ({ count: 0, examples: [] }));
      members.count++;
      const example = { suite, task, variant, trial, turn: error?.turn };
      members.examples = earliest([...members.examples, { order, example }], MAX_EXAMPLES);
      const isFirstOfGroup = members.examples[0]?.example === example;
      if (isFirstOfGroup && order < (kept[limit - 1]?.order ?? Number.POSITIVE_INFINITY)) {
        const others = kept.filter((group) => group.members !== members);
        kept = earliest([...others, { order, shared: shorten(shared), members }], limit);
      }
    },
    list: () =>
      kept.map(({ shared, members: { count, examples } }) => ({
        ...shared,
        count,
        examples: examples.map(({ example }) => example),
      })),
  };
}

function earliest<T extends { order: number }>(items: T[], limit: number): T[] {
  return items.sort((a, b) => a.order - b.order).slice(0, limit);
}
