import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { describeError, HarnessError } from '../base/error.ts';
import { isRecord } from '../base/json/json.ts';
import { unlessStalled } from '../base/stalled.ts';
import { clip } from '../base/text.ts';
import type { RunningSandbox, Sandbox } from '../core/runtime/sandbox.ts';
import type { SandboxOptions } from '../core/spec/workspace.ts';
import type { Machine } from '../sandbox/hidden.ts';
import { spawnTree } from '../sandbox/process-tree.ts';
import { PROBE_LIMIT_MS, runToEnd } from '../sandbox/run-to-end.ts';
import { commandEnv } from '../sandbox/shell.ts';
import { createTempFolder } from '../sandbox/temp-folder.ts';
import { splitModuleRef } from '../tools/user-code/protocol.ts';

/** The `Sandbox` that a user's module exports. It runs in Retake's own thread, since its processes are streams. */
export function suppliedSandbox(module: string, options: SandboxOptions, project: Machine): Sandbox {
  const { file, exportName = 'default' } = splitModuleRef(module);
  let loading: Promise<Sandbox> | undefined;
  const load = () => (loading ??= loadSandbox(file, exportName));
  async function test() {
    const sandbox = await load();
    return (await sandbox.problem?.()) || sharingProblem(sandbox, options, project);
  }
  return {
    async problem() {
      const problem = await unlessStalled('it', test()).catch(describeError);
      return problem && `${relative(project.cwd, file)}: ${problem}`;
    },
    async start(setup) {
      const running = await unlessStalled('it', (await load()).start(setup));
      return {
        async run(argv, command) {
          try {
            const started = await unlessStalled('it', running.run(argv, command));
            if (isProcess(started)) return started;
            throw new Error('`run` must give what `spawn` gives');
          } catch (error) {
            throw new HarnessError(`the sandbox did not run a command: ${describeError(error)}`);
          }
        },
        readFile: (path) => running.readFile(path),
        writeFile: (path, bytes) => running.writeFile(path, bytes),
        stop: () => unlessStalled('it', running.stop()),
      };
    },
  };
}

function isProcess(value: unknown): boolean {
  const { stdout, stderr, ended, kill } = Object(value);
  return Boolean(stdout && stderr && ended && kill);
}

async function loadSandbox(file: string, exportName: string): Promise<Sandbox> {
  const { loadModule } = await import('../tools/user-code/load-module.ts');
  const found = (await loadModule(file))[exportName];
  if (isRecord(found) && typeof found.start === 'function') return found as unknown as Sandbox;
  throw new HarnessError(`the export \`${exportName}\` is not a sandbox (an object with a \`start\` function)`);
}

/** In a sandbox that kept its files to itself, every trial would seem to have changed nothing. */
async function sharingProblem(sandbox: Sandbox, options: SandboxOptions, project: Machine) {
  const temp = createTempFolder(project.env);
  const at = (name: string) => join(temp.path, name);
  const folders = { workspace: at('workspace'), home: at('home'), tmp: at('tmp') };
  const copy = join(folders.workspace, 'copy');
  const text = randomUUID();
  let running: RunningSandbox | undefined;
  try {
    for (const folder of Object.values(folders)) mkdirSync(folder);
    running = await sandbox.start({ folders, options, spawn: spawnTree });
    await running.writeFile(join(folders.home, 'probe/original'), Buffer.from(text));
    const { exitCode, output } = await runToEnd('cat ~/probe/original > copy', running, {
      env: commandEnv(folders, options),
      signal: AbortSignal.timeout(PROBE_LIMIT_MS),
    });
    if (exitCode !== 0) return `a first command failed: ${clip(output.trim(), 300) || `exit code ${exitCode}`}`;
    if (!existsSync(copy)) return 'what a command writes does not reach `folders.workspace`';
    const copies = [readFileSync(copy), Buffer.from(await running.readFile(copy))];
    return copies.every((bytes) => bytes.toString() === text) ? undefined : 'a file is not read back as it was written';
  } finally {
    await running?.stop();
    temp.remove();
  }
}
