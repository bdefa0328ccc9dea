import { ConfigError } from '../../src/base/error.ts';
import { loadSuites } from '../../src/suite/load.ts';
import { project } from '../support/project.ts';

export const TASK = '{ id: a, prompt: Hi, expect: [{ contains: x }] }';
export const SUITE = `tasks: [${TASK}]\n`;

export const load = (files, paths = ['.']) => loadSuites(paths, project(files).dir);

/** The lines of the error that loading must throw. */
export async function problems(files, paths?) {
  const error = await load(files, paths).catch((thrown) => thrown);
  if (!(error instanceof ConfigError)) throw new Error(`expected a ConfigError, got ${error?.stack ?? 'suites'}`);
  return error.message.split('\n');
}
