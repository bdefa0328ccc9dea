import { entryOf } from '../../base/maps.ts';
import type { Match } from '../../core/match.ts';
import { library } from './libraries.ts';

type Matcher = (path: string) => boolean;

/** Compiled once, since a search asks about every file in a folder. */
const matchers = new Map<string, Matcher>();

/** `yes` when the path fits a glob once `.` and `..` are resolved, and `no` when no reading of it could. */
export function matchPath(patterns: readonly string[], written: string): Match {
  // Globs never match a line break, so such a path cannot be ruled out.
  if (/^[~<]|^\w+:|[\\\p{Cc}\p{Zl}\p{Zp}]/u.test(written)) return 'unsure';
  const parts: string[] = [];
  for (const part of written.split('/')) {
    if (part === '..' && parts.pop() === undefined) return 'unsure';
    if (!['', '.', '..'].includes(part)) parts.push(part);
  }
  const isAbsolute = written.startsWith('/');
  const path = (isAbsolute ? '/' : '') + parts.join('/') || '.';
  const comparable = patterns.filter((pattern) => pattern.startsWith('/') === isAbsolute);
  if (comparable.some((pattern) => matcherOf(pattern, 'strict')(path))) return 'yes';
  // An absolute and a relative path may name one file.
  if (comparable.length < patterns.length) return 'unsure';
  return patterns.some((pattern) => matcherOf(pattern, 'loose')(path.normalize())) ? 'unsure' : 'no';
}

/** A loose matcher ignores case and Unicode form, as some disks do, and finds a name with no slash at any depth. */
function matcherOf(pattern: string, reading: 'strict' | 'loose'): Matcher {
  return entryOf(matchers, `${reading} ${pattern}`, () => {
    const picomatch = library('picomatch/posix.js');
    if (reading === 'strict') return picomatch(globsOf(pattern), { dot: true });
    const isBareName = !/\/./.test(pattern) && !pattern.startsWith('/');
    const anywhere = isBareName ? globsOf(`**/${pattern.replace(/\/?$/, '/')}`) : [];
    const globs = [...globsOf(pattern), ...anywhere].map((glob) => glob.normalize());
    return picomatch(globs, { dot: true, nocase: true });
  });
}

/** A name without a star covers what is in it, and round brackets are part of a name, as in `app/(shop)`. */
function globsOf(pattern: string): string[] {
  const glob = pattern.replace(/(?<![\\@!?*+])\(([^()|]*)\)/g, '\\($1\\)');
  const name = glob.replace(/(?<=.)\/$/, '');
  return glob.includes('*') && name === glob ? [glob] : [name, `${name}/**`];
}
