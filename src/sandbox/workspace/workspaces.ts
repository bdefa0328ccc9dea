import { relative } from 'node:path';
import { ConfigError, describeError } from '../../base/error.ts';
import { stringifyJson } from '../../base/json/json.ts';
import { entryOf } from '../../base/maps.ts';
import type { Env } from '../../core/run.ts';
import type { PathMask } from '../../core/secrets/path-mask.ts';
import type { WorkspaceOptions } from '../../core/spec/workspace.ts';
import type { FileChange } from '../../core/tool.ts';
import { Copies } from './copy.ts';
import { createFixture, type Fixture, type FixtureFolder, readFixtureFolder } from './fixture.ts';
import { Workspace } from './workspace.ts';

/** The fixtures and workspaces of one run. */
export interface Workspaces {
  /** Reads each folder once. Throws a `ConfigError` that names one which cannot be read. */
  fixture(options: WorkspaceOptions): Promise<Fixture>;
  /**
   * A fresh workspace. With `changes` it is rebuilt as a trial left it: give an outcome's, or those of each call in
   * order. They need not be trusted.
   */
  create(fixture: Fixture, changes?: readonly FileChange[]): Workspace;
  close(): void;
}

interface Setup {
  cwd: string;
  env: Env;
  mask: PathMask;
  /** Hears of a fixture's secrets before anyone gets the fixture. */
  onSecrets?: (secrets: readonly string[]) => void;
}

export function createWorkspaces({ cwd, env, mask, onSecrets }: Setup): Workspaces {
  const copies = new Copies(env);
  const folders = new Map<string, Promise<FixtureFolder>>();
  const fixtures = new Map<string, Fixture>();
  return {
    async fixture(options) {
      const folderKey = stringifyJson([options.from, options.ignore]);
      const reading = entryOf(folders, folderKey, () => readFixtureFolder(options));
      const folder = await reading.catch((error) => {
        const name = relative(cwd, options.from ?? cwd) || '.';
        throw new ConfigError(`the fixture ${name} cannot be used: ${mask.hide(describeError(error))}`);
      });
      return entryOf(fixtures, folderKey + stringifyJson(options.files), () => {
        const fixture = createFixture(folder, options.files);
        onSecrets?.(fixture.secrets);
        return fixture;
      });
    },
    create: (fixture, changes = []) => new Workspace(fixture, copies, mask, changes),
    close: () => copies.close(),
  };
}
