import type { Sandbox } from '../core/runtime/sandbox.ts';
import type { Machine } from './hidden.ts';
import { sharedFiles } from './shared-files.ts';

/** Runs commands with all of the user's rights. */
export function unconfinedSandbox(machine: Machine): Sandbox {
  return {
    start: ({ folders, spawn }) => ({
      ...sharedFiles,
      run: (argv, { env, signal }) =>
        spawn(argv, { cwd: folders.workspace, signal, env: { PATH: machine.env.PATH, ...env } }),
      stop() {},
    }),
  };
}
