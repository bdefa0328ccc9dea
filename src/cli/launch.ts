#!/usr/bin/env node
// Starts the bundled command from V8's code cache, since compiling it afresh takes longer than a small run does.
// Node's own `module.enableCompileCache` begins only with Node 22.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Script } from 'node:vm';
import { replaceFile } from '../base/replace-file.ts';

/** Set by the build. V8 itself checks only a source's length. */
declare const BUNDLE_HASH: string;

const bundle = join(__dirname, 'command.cjs');
const cache = join(__dirname, `command.${BUNDLE_HASH}.${process.versions.node}-${process.arch}.cache`);

/** Without a cache, as in a read-only install, the command only starts more slowly. */
function ifPossible<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

const cachedData = ifPossible(() => readFileSync(cache));
const source = `(function(require,__filename){${readFileSync(bundle, 'latin1')}\n})`;
const script = new Script(source, { filename: bundle, cachedData });

// A cache holds the functions that have run, so it is taken after a run that got as far as its trials.
if ((!cachedData || script.cachedDataRejected) && process.argv[2] === 'run') {
  process.once('exit', (code) => code <= 1 && ifPossible(() => replaceFile(cache, [script.createCachedData()])));
}
script.runInThisContext()(require, bundle);
