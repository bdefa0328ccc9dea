import { existsSync, readdirSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { diffRuns } from '../analysis/compare/diff.ts';
import { ConfigError } from '../base/error.ts';
import { shortHash } from '../base/hash.ts';
import { trialKey } from '../core/trial.ts';
import { LABELS_DIR } from '../store/labels.ts';
import { RUN_FILES } from '../store/layout.ts';
import { openRun } from '../store/reader.ts';
import type { Reports } from './api.ts';
import type { Catalog } from './catalog.ts';
import { mentions } from './mentions.ts';
import { type IndexedRun, indexRun } from './run-index.ts';

/** Every run's overview is kept, but the rows of only this many. */
const OPEN_RUNS = 4;

export interface StoredReports extends Reports {
  open(run: string): Promise<IndexedRun>;
}

/** Answers from the run folders, as they are at the time of asking. */
export function storedReports(catalog: Catalog, cwd: string): StoredReports {
  /** Keeps the last `limit` results of `read`, each until its run changes. */
  function remembered<Value>(limit: number, read: (run: string) => Promise<Value>): (run: string) => Promise<Value> {
    const kept = new Map<string, { stamp: string; value: Promise<Value> }>();
    return async (run) => {
      const stamp = stampOf(resolve(cwd, catalog.folderOf(run)), cwd);
      const known = kept.get(run);
      const value = known?.stamp === stamp ? known.value : read(run);
      kept.delete(run);
      kept.set(run, { stamp, value });
      for (const oldest of [...kept.keys()].slice(0, -limit)) kept.delete(oldest);
      return value;
    };
  }

  const open = remembered(OPEN_RUNS, async (run) => indexRun(await openRun(catalog.folderOf(run), cwd)));
  const overview = remembered(Number.POSITIVE_INFINITY, async (run) => (await open(run)).index.summary);
  return {
    open,
    runs: async () => catalog.cards(),
    overview: ({ run }) => overview(run),
    index: async ({ run }) => (await open(run)).index,
    async trial({ run, ...id }) {
      const { stored, rows } = await open(run);
      const row = rows.get(trialKey(id));
      if (!row) throw new ConfigError(`${run} has no trial ${id.trial} of ${id.task} by ${id.variant}.`);
      return { row, events: await stored.events(id) };
    },
    async diff({ run, base }) {
      const sideOf = async (name: string) => ({ ...(await openRun(catalog.folderOf(name), cwd)), ref: name });
      return diffRuns(await sideOf(base), await sideOf(run));
    },
    async search({ run, text }) {
      const { stored, rows } = await open(run);
      const found: string[] = [];
      for (const [key, row] of rows) if (mentions({ row, events: await stored.events(row) }, text)) found.push(key);
      return found;
    },
  };
}

/** Changes with the run's files, and with the labels, which decide its `human` grades. */
function stampOf(dir: string, cwd: string): string {
  const labels = resolve(cwd, LABELS_DIR);
  const labelFiles = existsSync(`${labels}/`) ? readdirSync(labels, { recursive: true, encoding: 'utf8' }) : [];
  const files = [
    ...[RUN_FILES.manifest, RUN_FILES.trials].map((file) => resolve(dir, file)),
    ...labelFiles.map((file) => resolve(labels, file)),
  ];
  const stats = files.map((file) => statSync(file, { throwIfNoEntry: false }));
  return shortHash(stats.map((stat) => `${stat?.size} ${stat?.mtimeMs}`).join());
}
