import { basename, extname, resolve } from 'node:path';
import { ConfigError } from '../base/error.ts';
import { readTextFile } from '../base/text-file.ts';
import { mayBeSuite } from './discover.ts';
import { sourceAt } from './findings.ts';
import { loadSuites } from './load.ts';
import type { Suite } from './types.ts';

/** Loads every suite under `cwd`, hidden ones too. `mayName` says whether a name occurs in one that fails to load. */
export async function searchProject(cwd: string): Promise<{ loaded: Suite[]; mayName(suite: string): boolean }> {
  const { glob } = await import('tinyglobby');
  const ignore = ['**/node_modules/**', '**/.git/**'];
  const files = await glob('**/*.{yaml,yml,json}', { cwd, dot: true, caseSensitiveMatch: false, ignore });
  const loaded: Suite[] = [];
  const broken: string[] = [];
  for (const source of files.map((file) => sourceAt(resolve(cwd, file), cwd))) {
    const { path, file } = source;
    if (!mayBeSuite({ ...source, origin: /\.json$/i.test(path) ? 'doubtful' : 'found' })) continue;
    let text = '';
    try {
      text = readTextFile(path, file);
      if (/\b(prompt|expect)\b/.test(text)) loaded.push(...(await loadSuites([path], cwd)));
    } catch (error) {
      if (!(error instanceof ConfigError)) throw error;
      broken.push(`${basename(path, extname(path))}\n${text}`);
    }
  }
  return { loaded, mayName: (suite) => broken.some((text) => text.includes(suite)) };
}
