// biome-ignore lint/correctness/noNodejsModules: it loads code, and learns nothing that a replay could see differently.
import { createRequire } from 'node:module';
import type picomatch from 'picomatch/posix.js';
import type * as unbash from 'unbash';

interface Libraries {
  'picomatch/posix.js': typeof picomatch;
  unbash: typeof unbash;
}

/** Loaded on first use, since most runs have no rule that needs one. The gate is synchronous, so it cannot await. */
export function library<Name extends keyof Libraries>(name: Name): Libraries[Name] {
  return createRequire(import.meta.url)(name);
}
