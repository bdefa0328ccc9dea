import type { RunCard } from '../../api.ts';
import { reports } from '../client.ts';
import { useLoaded, useTitle } from '../hooks.ts';
import { Empty, Select, When } from '../parts.tsx';
import { setQuery } from '../route.ts';
import type { RunProps } from '../run-header.tsx';
import { DiffReport } from './diff-report.tsx';
import { SideBySide } from './side-by-side.tsx';

export function Compare(props: RunProps) {
  const { run, query } = props;
  useTitle(`Compare · ${run}`);
  const cards = useLoaded(() => reports().runs(), []);
  return (
    <When loaded={cards}>
      {(all) => {
        const names = all.map(({ name }) => name);
        const { fork } = props.index.summary;
        const parent = fork && all.find(({ id }) => id === fork.run)?.name;
        const base = query.base ?? parent ?? usualBase(all, run);
        if (fork) {
          // A fork is not a random sample, so compare only its trial with the one that it was forked from.
          const origin = base === parent ? { baseVariant: fork.variant, baseTrial: `${fork.trial}` } : {};
          const sides = { suite: fork.suite, task: fork.task, ...origin, ...query };
          return <SideBySide {...props} query={sides} base={base ?? run} names={names} />;
        }
        if (query.task !== undefined) return <SideBySide {...props} base={base ?? run} names={names} />;
        if (base === undefined) {
          return (
            <Empty title="There is no other run of these suites">
              To compare two trials of this run, open one and choose Side by side.
            </Empty>
          );
        }
        return (
          <TwoRuns
            run={run}
            base={base}
            names={all.filter((card) => card.name !== run && !card.fork).map(({ name }) => name)}
          />
        );
      }}
    </When>
  );
}

/** The nearest run with a suite in common, an older one if there is any. */
function usualBase(cards: RunCard[], run: string): string | undefined {
  const place = cards.findIndex(({ name }) => name === run);
  const nearestFirst = [...cards.slice(place + 1), ...cards.slice(0, place).reverse()];
  const own = cards[place]?.suites ?? [];
  return nearestFirst.find(
    ({ suites, fork }) => !fork && (own.length === 0 || suites.some((suite) => own.includes(suite))),
  )?.name;
}

function TwoRuns({ run, base, names }: { run: string; base: string; names: string[] }) {
  const loaded = useLoaded(() => reports().diff({ run, base }), [run, base]);
  return (
    <>
      <header class="heading">
        <h1>Compare</h1>
        <span class="muted">
          {run} against{' '}
          <Select label="Earlier run" value={base} options={names} onChange={(name) => setQuery({ base: name })} />
        </span>
      </header>
      <When loaded={loaded}>{(diff) => <DiffReport run={run} base={base} diff={diff} />}</When>
    </>
  );
}
