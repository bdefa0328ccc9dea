import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { ConfigError, describeError } from '../base/error.ts';
import { isRecord } from '../base/json/json.ts';
import { parseJsonBytes } from '../base/lines.ts';
import type { RunManifest } from '../core/run.ts';
import { REPORTS_DIR, RUN_FILES, RUN_FORMAT, RUN_VERSION } from './layout.ts';
import { checkManifest } from './schemas.ts';

/** The folder that `ref` means, as the user would type it: a folder, a name under `reports/`, or `latest`, which skips forks. */
export function locateRun(ref: string, cwd: string): string {
  const found = [ref, join(REPORTS_DIR, ref)].find((folder) => holdsManifest(folder, cwd));
  if (found !== undefined) return found;
  const newest = newestFirst(cwd);
  if (ref === 'latest') {
    const latest = newest.find((folder) => !readManifest(folder, cwd).fork);
    if (latest) return latest;
    throw new ConfigError(`There is no run under ${REPORTS_DIR}/. Make one with \`evals run\`, or name its folder.`);
  }
  const why = existsSync(resolve(cwd, ref))
    ? `it is not a folder with a ${RUN_FILES.manifest}`
    : `there is no such folder, here or under ${REPORTS_DIR}/`;
  const choices = newest.length > 0 ? ` Recent runs: ${newest.slice(0, 3).join(', ')}.` : '';
  throw new ConfigError(`${ref} is not a run: ${why}.${choices}`);
}

export function readManifest(folder: string, cwd: string): RunManifest {
  const file = join(folder, RUN_FILES.manifest);
  const value = readJson(file, cwd);
  if (!isRecord(value) || value.format !== RUN_FORMAT) {
    throw new ConfigError(`${folder} is not a run: its ${RUN_FILES.manifest} was not written by Retake.`);
  }
  if (typeof value.version === 'number' && value.version > RUN_VERSION) {
    throw new ConfigError(
      `${folder} has run format version ${value.version}, from a newer Retake; this one reads up to version ` +
        `${RUN_VERSION}. Upgrade retake-evals to open it.`,
    );
  }
  return checkManifest(value, { file });
}

function readJson(file: string, cwd: string): unknown {
  try {
    return parseJsonBytes(readFileSync(resolve(cwd, file)));
  } catch (error) {
    throw new ConfigError([{ file, message: `cannot be read: ${describeError(error)}` }]);
  }
}

function holdsManifest(folder: string, cwd: string): boolean {
  return existsSync(resolve(cwd, folder, RUN_FILES.manifest));
}

/** By the date in each manifest: a folder's name may be the user's own, and a checkout resets file times. */
export function newestFirst(cwd: string): string[] {
  const reports = resolve(cwd, REPORTS_DIR);
  if (!existsSync(`${reports}/`)) return [];
  return readdirSync(reports)
    .map((name) => join(REPORTS_DIR, name))
    .filter((folder) => holdsManifest(folder, cwd))
    .map((folder) => ({ folder, startedAt: startOf(folder, cwd) }))
    .sort((a, b) => b.startedAt - a.startedAt)
    .map(({ folder }) => folder);
}

function startOf(folder: string, cwd: string): number {
  const file = join(folder, RUN_FILES.manifest);
  try {
    const manifest = readJson(file, cwd);
    return (isRecord(manifest) && Date.parse(String(manifest.date))) || 0;
  } catch {
    // If the newest run is the damaged one, `latest` must say so, and not show an older run in its place.
    return statSync(resolve(cwd, file)).mtimeMs;
  }
}
