import { randomUUID } from 'node:crypto';
import { describeError, HarnessError } from '../base/error.ts';
import { clip } from '../base/text.ts';
import type { CommandResult, SandboxOptions } from '../core/spec/workspace.ts';
import type { Tool } from '../core/tool.ts';
import { type Confinement, spawnConfined } from './confine.ts';
import type { Machine } from './hidden.ts';
import type { TrialFolders, Workspace } from './workspace/workspace.ts';

/** Of a command's output, this much is kept from each end. */
const KEPT_CHARS = 100_000;
const PROBE_LIMIT_MS = 30_000;

const INSTALL =
  'On Debian or Ubuntu: sudo apt-get install bubblewrap socat ripgrep. On Fedora: sudo dnf install bubblewrap socat ripgrep. On macOS: brew install ripgrep.';
const NAMESPACES =
  'bubblewrap also needs user namespaces, which Ubuntu 24.04 and most containers restrict: see docs/sandbox.md in the package.';

/** Commands in a sandbox, for one run. Nothing is loaded or tried until it is needed. */
export class Shell {
  readonly #machine: Machine;
  #probe: Promise<string | undefined> | undefined;

  constructor(machine: Machine) {
    this.#machine = machine;
  }

  /** Why the sandbox cannot start here, and what to install. Undefined when it can. */
  async problem({ unconfined }: SandboxOptions = {}): Promise<string | undefined> {
    if (unconfined) return undefined;
    this.#probe ??= tryOut(this.#machine).catch((error) => `${describeError(error)}. ${INSTALL}`);
    const cause = await this.#probe;
    return cause && `the sandbox cannot start, and commands never run without it: ${cause}`;
  }

  /** Throws that problem as a `HarnessError`. */
  async require(options: SandboxOptions): Promise<void> {
    const problem = await this.problem(options);
    if (problem) throw new HarnessError(problem);
  }

  /** What confines any program that runs in a trial's folders. */
  rulesFor({ workspace: cwd, home, tmp }: TrialFolders, options: SandboxOptions): Confinement {
    const env = { HOME: home, TMPDIR: tmp, LANG: 'C.UTF-8', TZ: 'UTC', TERM: 'dumb', NO_COLOR: '1', ...options.env };
    const read = options.read?.map((path) => path.replace(/^~/, () => this.#machine.env.HOME ?? '~'));
    return { ...options, cwd, env, read, write: [cwd, home, tmp] };
  }

  /** Settles once the whole process tree is gone, which `signal` brings about at once. */
  async run(
    command: string,
    workspace: Workspace,
    options: SandboxOptions,
    signal: AbortSignal,
  ): Promise<CommandResult> {
    await this.require(options);
    const result = await workspace.inTurn((folders) =>
      runToEnd(workspace.mask.reveal(command), { ...this.rulesFor(folders, options), signal }, this.#machine),
    );
    return workspace.mask.hide(result);
  }
}

async function tryOut(machine: Machine): Promise<string | undefined> {
  if (process.platform !== 'linux' && process.platform !== 'darwin') return 'it needs Linux, macOS or WSL 2.';
  const { SandboxManager } = await import('@anthropic-ai/sandbox-runtime');
  const { errors } = SandboxManager.checkDependencies();
  if (errors.length > 0) return `${errors.join(', ')}. ${INSTALL}`;
  const rules = { cwd: '/', env: {}, write: [], signal: AbortSignal.timeout(PROBE_LIMIT_MS) };
  const { exitCode, output } = await runToEnd('true', rules, machine);
  if (exitCode === 0) return undefined;
  return `${clip(output.trim(), 300) || `exit code ${exitCode}`}. ${INSTALL} ${NAMESPACES}`;
}

/**
 * Both streams go through one real pipe, which keeps their order and lets a script open /dev/stderr. A job left in
 * the background would hold that pipe open, so a mark tells when the command itself has ended.
 */
async function runToEnd(command: string, rules: Confinement, machine: Machine): Promise<CommandResult> {
  const mark = randomUUID();
  const script = `{ bash -c "$0" </dev/null 2>&1; echo "${mark} $?"; } 2>/dev/null | cat`;
  const tree = await spawnConfined(['bash', '--norc', '-c', script, command.replaceAll('\0', '')], rules, machine);
  const ending = new RegExp(`${mark} (\\d+)\\n`);
  let exitCode: number | undefined;
  let text = '';
  let lost = 0;
  const keep = (chunk: string) => {
    if (exitCode !== undefined) return;
    text += chunk;
    const end = ending.exec(text);
    if (end) {
      exitCode = Number(end[1]);
      text = text.slice(0, end.index);
      void tree.kill();
    }
    if (text.length <= 2 * KEPT_CHARS) return;
    lost += text.length - 2 * KEPT_CHARS;
    text = text.slice(0, KEPT_CHARS) + text.slice(-KEPT_CHARS);
  };
  for (const stream of [tree.stdout, tree.stderr]) stream.setEncoding('utf8').on('data', keep);
  const treeCode = await tree.ended;
  if (lost > 0) text = `${text.slice(0, KEPT_CHARS)}\n[… ${lost} characters cut …]\n${text.slice(KEPT_CHARS)}`;
  return { exitCode: exitCode ?? (treeCode || 1), output: text.toWellFormed() };
}

export function bashTool(shell: Shell, workspace: Workspace, options: SandboxOptions): Tool {
  const network = options.hosts?.length ? 'The network is closed but for a few hosts.' : 'There is no network.';
  return workspace.watch({
    definition: {
      name: 'bash',
      description: `Run a bash command in the workspace. Each call is a new shell, and nothing keeps running after it. ${network}`,
      input: {
        type: 'object',
        properties: { command: { type: 'string', minLength: 1 } },
        required: ['command'],
        additionalProperties: false,
      },
    },
    traits: { needsPolicy: true, untrusted: Boolean(options.hosts?.length) },
    async run({ command }, step) {
      await step.offClock(shell.require(options));
      const { exitCode, output } = await shell.run(String(command), workspace, options, step.signal);
      if (exitCode === 0) return { status: 'ok', output };
      return { status: 'failed', output: `${output.replace(/[^\n]$/, '$&\n')}[exit code ${exitCode}]` };
    },
  });
}
