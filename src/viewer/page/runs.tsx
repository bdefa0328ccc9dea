import { useEffect, useMemo, useState } from 'preact/hooks';
import { describeError } from '../../base/error.ts';
import { plural } from '../../base/text.ts';
import { formatCost, formatCount, joinPresent } from '../../core/figures.ts';
import { addressOf } from '../address.ts';
import type { Overview, RunCard } from '../api.ts';
import { Legend, seriesClass } from './charts/frame.tsx';
import { Trend } from './charts/trend.tsx';
import { reports } from './client.ts';
import { formatDate, formatRate } from './format.ts';
import { type Loaded, useLoaded, useTitle } from './hooks.ts';
import { Card, Empty, Pill, Select, StatusBar, Table, When } from './parts.tsx';
import { setQuery } from './route.ts';
import { useRowKeys } from './row-keys.ts';

const PAGE = 30;

export function Runs({ suite }: { suite: string | undefined }) {
  useTitle('Runs');
  useRowKeys();
  return (
    <When loaded={useLoaded(() => reports().runs(), [])}>
      {(cards) =>
        cards.length > 0 ? (
          <RunList all={cards} suite={suite} />
        ) : (
          <Empty title="No runs yet">
            Make one with <code>evals run</code>, then load this page again.
          </Empty>
        )
      }
    </When>
  );
}

/** One at a time, newest first, so that a large old run never holds up the list. */
function useOverviews(cards: readonly RunCard[], count: number): ReadonlyMap<string, Loaded<Overview>> {
  const [overviews, setOverviews] = useState(new Map<string, Loaded<Overview>>());
  useEffect(() => {
    let isWanted = true;
    void (async () => {
      for (const { name } of cards.slice(0, count)) {
        const loaded = await reports()
          .overview({ run: name })
          .then(
            (value) => ({ value }),
            (error: unknown) => ({ error: describeError(error) }),
          );
        if (!isWanted) return;
        setOverviews((known) => new Map(known).set(name, loaded));
      }
    })();
    return () => {
      isWanted = false;
    };
  }, [cards, count]);
  return overviews;
}

function RunList({ all, suite }: { all: RunCard[]; suite: string | undefined }) {
  const suites = [...new Set(all.flatMap((card) => card.suites))];
  const cards = useMemo(() => all.filter((card) => !suite || card.suites.includes(suite)), [all, suite]);
  const [count, setCount] = useState(PAGE);
  const overviews = useOverviews(cards, count);
  const shown = cards.slice(0, count);
  const read = shown.flatMap(({ name }) => {
    const summary = overviews.get(name)?.value;
    return summary ? [{ name, summary }] : [];
  });
  const charted = read.filter(({ summary }) => !summary.fork);
  const hasFigure = ({ pass_rate, cost_usd }: Overview['variants'][number]) => pass_rate !== null || cost_usd !== null;
  const variants = [
    ...new Set(charted.flatMap(({ summary }) => summary.variants.filter(hasFigure).map(({ name }) => name))),
  ];
  const history = charted.toReversed();
  return (
    <>
      <header class="heading">
        <h1>Runs</h1>
        <span class="muted">{plural(cards.length, 'run')}</span>
        {suites.length > 1 && (
          <Select
            label="Filter by suite"
            value={suite}
            options={[['', 'All suites'], ...suites]}
            onChange={(name) => setQuery({ suite: name })}
          />
        )}
        <Legend names={variants} />
      </header>
      <div class="pair">
        <Card title="Pass rate" note={joinPresent([suite, 'oldest to newest'])}>
          <Trend runs={history} variants={variants} suite={suite} measure="rate" />
        </Card>
        <Card title="Cost" note={joinPresent([suite, "of each variant's trials"])}>
          <Trend runs={history} variants={variants} suite={suite} measure="cost" />
        </Card>
      </div>
      <section class="card">
        <Table head={['Run', 'Started', 'Pass rate', 'Trials', 'Cost', '']}>
          {shown.map((card, place) => (
            <RunRow
              key={card.name}
              card={card}
              hasOlder={place + 1 < cards.length}
              variants={variants}
              {...overviews.get(card.name)}
            />
          ))}
        </Table>
      </section>
      {count < cards.length && (
        <button type="button" onClick={() => setCount(count + PAGE)}>
          Show older runs
        </button>
      )}
    </>
  );
}

type RowProps = Loaded<Overview> & { card: RunCard; hasOlder: boolean; variants: string[] };

function RunRow({ card, hasOlder, variants, value: summary, error }: RowProps) {
  return (
    <tr>
      <td class="main-cell">
        <a class="run-name" href={addressOf(card.name, 'trials')}>
          {card.name}
        </a>{' '}
        {summary?.complete === false && <Pill state="error">incomplete</Pill>}
        {card.fork && <span class="tag">fork</span>}
        <div class="muted small">
          {joinPresent([
            card.suites.join(', '),
            Object.keys(summary?.sources ?? {}).join(', '),
            card.git_commit?.slice(0, 7),
          ])}
        </div>
      </td>
      <td class="muted">{card.date && formatDate(card.date)}</td>
      {error !== undefined && (
        <td colSpan={3} class="problem">
          {error}
        </td>
      )}
      {summary && (
        <>
          <td class="rates">
            {summary.graded === 0 && <span class="muted">not graded</span>}
            {summary.variants
              .filter(({ graded }) => graded > 0)
              .map(({ name, pass_rate }) => (
                <span key={name} class={`rate ${seriesClass(variants.indexOf(name))}`} title={name}>
                  {!card.fork && <span class="swatch" role="img" aria-label={name} />}
                  {formatRate(pass_rate)}
                </span>
              ))}
          </td>
          <td>
            <StatusBar totals={summary} /> {formatCount(summary.trials)}
            {summary.graded < summary.trials && (
              <span class="muted small"> · {formatCount(summary.graded)} graded</span>
            )}
          </td>
          <td>{formatCost(summary.cost_usd)}</td>
          <td>{(hasOlder || card.fork) && <a href={addressOf(card.name, 'compare')}>Compare</a>}</td>
        </>
      )}
    </tr>
  );
}
