import type { RunDiff } from '../../analysis/compare/diff-types.ts';
import { isRecord, parseJson, stringifyJson } from '../../base/json/json.ts';
import { trialKey } from '../../core/trial.ts';
import {
  blockId,
  type Reports,
  type ReviewApi,
  type RunCard,
  type RunIndex,
  TASKS_PER_BLOCK,
  TOKEN_HEADER,
  type TrialView,
} from '../api.ts';
import { mentions } from '../mentions.ts';
import { placeOfTask } from '../task-trials.ts';
import { accessToken } from './preferences.ts';

/** Whether this page is a file that carries its own data, with no server behind it. */
export const isExported = () => document.getElementById(blockId('runs')) !== null;

export const reports = (): Reports => (isExported() ? embedded : served);

async function request<Value>(path: string, init?: RequestInit): Promise<Value> {
  const headers = { 'content-type': 'application/json', [TOKEN_HEADER]: accessToken() };
  const response = await fetch(`api/${path}`, { ...init, headers }).catch(() => {
    throw new Error('The viewer has stopped. Start it again with `evals view`.');
  });
  const value: unknown = parseJson(await response.text());
  if (!response.ok) throw new Error(String(isRecord(value) ? value.error : response.statusText));
  return value as Value;
}

function get<Value>(name: string, query: object = {}): Promise<Value> {
  const given = Object.entries(query).filter(([, value]) => value !== undefined);
  return request(`${name}?${new URLSearchParams(given)}`);
}

const served: Reports = {
  runs: () => get('runs'),
  overview: (query) => get('overview', query),
  index: (query) => get('index', query),
  trial: (query) => get('trial', query),
  search: (query) => get('search', query),
  diff: (query) => get('diff', query),
};

export const reviewApi: ReviewApi = {
  queue: (query) => get('review-queue', query),
  events: (query) => get('review-events', query),
  label: (change) =>
    request('label', {
      method: 'POST',
      body: stringifyJson(change),
    }),
};

export async function unpack<Value>(...name: (string | number)[]): Promise<Value> {
  const base64 = document.getElementById(blockId(...name))?.textContent;
  if (!base64) throw new Error('This file does not hold what the address asks for.');
  const bytes = Uint8Array.from(atob(base64), (char) => char.charCodeAt(0));
  const text = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream('gzip'))).text();
  return parseJson(text) as Value;
}

const placeOf = async (run: string) => (await unpack<RunCard[]>('runs')).findIndex(({ name }) => name === run);

const embedded: Reports = {
  runs: () => unpack('runs'),
  overview: async (query) => (await embedded.index(query)).summary,
  index: async ({ run }) => unpack<RunIndex>(await placeOf(run), 'index'),
  async trial({ run, ...id }) {
    const block = Math.floor(placeOfTask(await embedded.index({ run }), id) / TASKS_PER_BLOCK);
    const view = (await unpack<TrialView[]>(await placeOf(run), block)).find(
      ({ row }) => trialKey(row) === trialKey(id),
    );
    if (!view) throw new Error('This file does not hold that trial.');
    return view;
  },
  async diff({ run, base }) {
    const diff = await unpack<RunDiff | { error: string }>(await placeOf(run), 'diff', await placeOf(base));
    if ('error' in diff) throw new Error(diff.error);
    return diff;
  },
  async search({ run, text }) {
    const [place, { tasks }] = [await placeOf(run), await embedded.index({ run })];
    const found: string[] = [];
    for (let block = 0; block * TASKS_PER_BLOCK < tasks.length; block++) {
      for (const view of await unpack<TrialView[]>(place, block))
        if (mentions(view, text)) found.push(trialKey(view.row));
    }
    return found;
  },
};
