import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type * as Zod from 'zod';
import { defineGrader, defineTool } from '../define.ts';

export type Exports = Record<string, unknown>;

let loadsUnderWay = 0;

export function isLoadingModule(): boolean {
  return loadsUnderWay > 0;
}

/** Loads a user's TypeScript or JavaScript file. Only a worker may call this. */
export async function loadModule(file: string): Promise<Exports> {
  loadsUnderWay++;
  return importFile(file).finally(() => loadsUnderWay--);
}

async function importFile(file: string): Promise<Exports> {
  if (!existsSync(file)) throw new Error('no such file');
  if (!/\.[cm]?js$/.test(file)) return transpileAndLoad(file);
  // Node alone is quickest. jiti can also find packages that the project lacks, and the line of a syntax error.
  return import(pathToFileURL(file).href).catch(() => transpileAndLoad(file));
}

/** From the installed package: importing all of zod here would put all of it in the chunk that the command loads. */
export function ownZod(): typeof Zod {
  return createRequire(import.meta.url)('zod');
}

async function transpileAndLoad(file: string): Promise<Exports> {
  const { createJiti } = await import('jiti');
  // What a module needs of the library, without the runner behind it.
  const library = Object.defineProperty({ defineTool, defineGrader }, 'z', { get: ownZod, enumerable: true });
  const virtualModules = { 'retake-evals': library };
  if (!hasZod(file)) Object.defineProperties(virtualModules, { zod: { get: ownZod }, 'zod/v4': { get: ownZod } });
  // jiti's own choice is the shared temporary folder, where another account could plant code.
  const fsCache = join(homedir(), '.cache', 'retake', 'modules');
  return createJiti(file, { virtualModules, fsCache, tsconfigPaths: true }).import<Exports>(file);
}

function hasZod(file: string): boolean {
  const folders = createRequire(file).resolve.paths('zod') ?? [];
  return folders.some((folder) => existsSync(join(folder, 'zod')));
}
