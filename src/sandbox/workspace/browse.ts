import { lstatSync, readFileSync, type Stats } from 'node:fs';
import { join } from 'node:path';
import { describeError } from '../../base/error.ts';
import { clip, withoutBomAndCr } from '../../base/text.ts';
import { withinTimeLimit } from '../../base/time-limit.ts';
import type { FileAccess } from '../../core/tool.ts';
import { Refusal } from './paths.ts';
import { MAX_FILE_MB } from './text-files.ts';
import { textOf, walk } from './tree.ts';

const MAX_ENTRIES = 1000;
const MAX_MATCHES = 200;
const MAX_LINE_CHARS = 300;
const SEARCH_LIMIT_MS = 2000;
/** Files are searched in batches, because each guarded search starts a thread. */
const BATCH = 200;
/** Folders that are skipped, unless the path asked for lies inside one. */
const BULKY = /(^|\/)(\.git|node_modules|\.venv|__pycache__)\/$/;

type MayShow = FileAccess['mayShow'];

/** All under `path`, or the file itself, by paths relative to the workspace. `notes` tell the model of any gap. */
async function entriesUnder(root: string, path: string, isDeep: boolean, mayShow: MayShow) {
  const entries: [string, Stats][] = [];
  let notes: string[] = [];
  const take = (entry: string, stats: Stats) => {
    const isShown = mayShow(entry);
    if (isShown) entries.push([entry, stats]);
    else notes = ['[Permission denied for some files, which are left out.]'];
    return isShown;
  };
  const top = lstatSync(join(root, path));
  if (top.isDirectory()) {
    const prefix = path && `${path}/`;
    await walk(join(root, path), (entry, stats) => take(prefix + entry, stats) && isDeep && !BULKY.test(entry));
  } else take(path, top);
  return { entries: entries.sort(([a], [b]) => (a < b ? -1 : 1)), notes };
}

export async function list(root: string, path: string, isDeep: boolean, mayShow: MayShow): Promise<string> {
  const { entries, notes } = await entriesUnder(root, path, isDeep, mayShow);
  const paths = entries.map(([entry]) => entry);
  const rest = paths.length > MAX_ENTRIES ? [`[${paths.length - MAX_ENTRIES} more. List a smaller folder.]`] : [];
  return [...paths.slice(0, MAX_ENTRIES), ...rest, ...notes].join('\n') || 'The folder is empty.';
}

export interface Query {
  pattern: string;
  glob?: string;
  ignore_case?: boolean;
}

export async function search(
  root: string,
  path: string,
  { pattern, glob, ignore_case }: Query,
  mayShow: MayShow,
): Promise<string> {
  const regex = refusing(() => new RegExp(pattern, ignore_case ? 'i' : ''));
  const picomatch = glob ? (await import('picomatch')).default : undefined;
  const isChosen = refusing(() => glob && picomatch?.(glob, { dot: true, basename: !glob.includes('/') }));
  const { entries, notes } = await entriesUnder(root, path, true, mayShow);
  const files = entries
    .filter(([file, stats]) => stats.isFile() && stats.size <= MAX_FILE_MB * 2 ** 20 && (!isChosen || isChosen(file)))
    .map(([file]) => file);
  const matches: string[] = [];
  const searchFile = (file: string) => {
    const text = textOf(readFileSync(join(root, file)));
    for (const [index, line] of (text ? withoutBomAndCr(text).replace(/\n$/, '').split('\n') : []).entries()) {
      if (matches.length > MAX_MATCHES) return;
      if (regex.test(line)) matches.push(`${file}:${index + 1}:${clip(line, MAX_LINE_CHARS)}`);
    }
  };
  for (let start = 0; start < files.length && matches.length <= MAX_MATCHES; start += BATCH) {
    const batch = files.slice(start, start + BATCH);
    refusing(() => withinTimeLimit('The search', SEARCH_LIMIT_MS, () => batch.forEach(searchFile)));
  }
  if (matches.length > MAX_MATCHES) matches[MAX_MATCHES] = '[There are more. Narrow the search.]';
  return [matches.join('\n') || 'No matches.', ...notes].join('\n');
}

function refusing<T>(work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw new Refusal(describeError(error));
  }
}
