import { useState } from 'preact/hooks';
import type { BlindItem, Queue } from '../../api.ts';
import { isExported, reviewApi } from '../client.ts';
import { useKeys, useLoaded, useTitle } from '../hooks.ts';
import { Empty, Icon, Select, When } from '../parts.tsx';
import { type Query, setQuery } from '../route.ts';
import { Item } from './item.tsx';

const SAMPLES = [10, 25, 50, 100, 200];

export function Review({ run, query }: { run: string; query: Query }) {
  useTitle(`Review · ${run}`);
  const { by, sample } = query;
  const options = { run, by, sample: Number(sample ?? 0), unknowns: !!query.unknowns, all: !!query.all };
  const loaded = useLoaded(() => reviewApi.queue(options), [options]);
  if (isExported())
    return (
      <Empty title="Labels cannot be saved from a file">
        Review with <code>evals view</code>.
      </Empty>
    );
  const toggle = (name: string) => ({
    'aria-pressed': !!query[name],
    onClick: () => setQuery({ [name]: query[name] ? '' : 1, item: '' }),
  });
  return (
    <>
      <header class="toolbar">
        <h1>Review</h1>
        <span class="spacer" />
        <Select
          label="Random sample of judged items"
          value={sample}
          options={[
            ['', 'No judged sample'],
            ...SAMPLES.map((size) => [`${size}`, `${size} judged, at random`] as const),
          ]}
          onChange={(size) => setQuery({ sample: size, item: '' })}
        />
        <button type="button" {...toggle('unknowns')}>
          Judge's unknowns first
        </button>
        <button type="button" {...toggle('all')}>
          Include labelled
        </button>
        <input
          class="reviewer"
          aria-label="Your name"
          placeholder="Your name"
          key={loaded.value?.by}
          defaultValue={by ?? loaded.value?.by}
          onChange={(event) => setQuery({ by: event.currentTarget.value.trim() })}
        />
      </header>
      <When loaded={loaded}>{(queue) => <Worklist run={run} queue={queue} current={query.item} />}</When>
    </>
  );
}

function Worklist({ run, queue, current }: { run: string; queue: Queue; current: string | undefined }) {
  const [items, setItems] = useState(queue.items);
  const place = Math.max(
    0,
    items.findIndex(({ id }) => id === current),
  );
  const step = (by: number) => () => {
    const next = items[place + by];
    if (!next) return;
    setQuery({ item: next.id });
    scrollTo(0, 0);
  };
  useKeys({ j: step(1), ArrowRight: step(1), k: step(-1), ArrowLeft: step(-1) });
  const item = items[place];
  if (!item)
    return <Empty title="Nothing awaits a label">To check a judge, choose a sample or its unknowns above.</Empty>;
  const done = items.filter(({ label }) => label).length;
  const onSaved = (saved: BlindItem) => setItems((all) => all.map((other) => (other.id === saved.id ? saved : other)));
  return (
    <Item key={item.id} run={run} by={queue.by} item={item} onSaved={onSaved}>
      <div class="progress">
        <span>
          <b>
            {place + 1} of {items.length}
          </b>{' '}
          <span class="muted">· {done === items.length ? 'all' : done} labelled</span>
        </span>
        <span class="joined">
          <button
            type="button"
            aria-label="Previous item"
            title="Previous item (k)"
            disabled={place === 0}
            onClick={step(-1)}
          >
            <Icon name="left" />
          </button>
          <button
            type="button"
            aria-label="Next item"
            title="Next item (j)"
            disabled={place === items.length - 1}
            onClick={step(1)}
          >
            <Icon name="right" />
          </button>
        </span>
        <span class="track">
          {done > 0 && <span class="range" style={{ width: `${(done / items.length) * 100}%` }} />}
        </span>
      </div>
    </Item>
  );
}
