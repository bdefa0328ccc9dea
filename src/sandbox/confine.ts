import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import type { Server } from 'node:net';
import { dirname, join } from 'node:path';
import type { SandboxRuntimeConfig } from '@anthropic-ai/sandbox-runtime';
import { stringifyJson } from '../base/json/json.ts';
import { shellWord } from '../base/text.ts';
import { handOverLines, portOf } from './hand-over.ts';
import { hiddenFolders, type Machine, nodeFolders, realPaths, visiblePath } from './hidden.ts';
import { type ProcessTree, spawnTree } from './process-tree.ts';
import { createTempFolder } from './temp-folder.ts';

/** As its README says, the runtime lets every sandbox write here, which would join one trial to the next. */
const SHARED_SCRATCH = ['/tmp/claude', '/private/tmp/claude'];

export interface Confinement {
  cwd: string;
  /** The whole environment, but for a PATH, which is the user's less what is hidden. */
  env: Record<string, string>;
  /** The only folders in which a write lasts. */
  write: readonly string[];
  /** What may be read although it lies in a home folder, the project or the temporary folder. */
  read?: readonly string[] | undefined;
  /** All that may be reached. `127.0.0.1:PORT` is reached directly, the rest through the proxy in HTTP_PROXY. */
  hosts?: readonly string[] | undefined;
  /** A server of ours on loopback, which may be reached too. */
  server?: Server | undefined;
  signal?: AbortSignal | undefined;
}

/** Starts a program in the sandbox. `localSandbox` explains one that cannot start. */
export async function spawnConfined(
  argv: readonly string[],
  rules: Confinement,
  machine: Machine,
): Promise<ProcessTree> {
  const { signal, server, hosts = [] } = rules;

  // With hosts, the runtime's own process stands between us and the sandbox, and no socket can be handed over.
  if (server && (hosts.length > 0 || process.platform !== 'linux')) {
    return spawnConfined(
      argv,
      { ...rules, server: undefined, hosts: [...hosts, `127.0.0.1:${portOf(server)}`] },
      machine,
    );
  }

  const control = createTempFolder(machine.env);
  try {
    const script = join(control.path, 'start');
    writeFileSync(script, startScript(argv, rules, machine));
    const launcher = await launcherOf(
      `bash ${shellWord(script)}`,
      settingsOf(rules, machine, control.path),
      control.path,
    );
    // The launcher runs outside, so it gets none of the variables that were meant for the program.
    // Without SHLVL, bash takes our pipes for a remote login and reads the user's .bashrc.
    const env = { PATH: machine.env.PATH, TMPDIR: control.path, SHLVL: '2' };
    const tree = spawnTree(launcher, { cwd: control.path, env, signal, server });
    const ended = tree.ended.finally(control.remove);
    const gone = ended.catch(() => {});
    return { ...tree, ended, kill: async () => void (await Promise.all([tree.kill(), gone])) };
  } catch (error) {
    control.remove();
    throw error;
  }
}

/** The runtime's folder, which holds helpers that run inside the sandbox, and its `srt` command. */
function installedRuntime(): { folder: string; command: string } {
  const manifest = createRequire(import.meta.url).resolve('@anthropic-ai/sandbox-runtime/package.json');
  const { bin }: { bin: { srt: string } } = JSON.parse(readFileSync(manifest, 'utf8'));
  return { folder: dirname(manifest), command: join(dirname(manifest), bin.srt) };
}

/** The runtime shows its scratch folder whatever is denied, but not what is denied within it. */
function entriesOf(folder: string): string[] {
  try {
    return readdirSync(folder).map((name) => join(folder, name));
  } catch {
    return [];
  }
}

function loopbackPorts(hosts: readonly string[] = []): string[] {
  return [...new Set(hosts.flatMap((host) => /^(?:127\.0\.0\.1|localhost):(\d+)$/.exec(host)?.[1] ?? []))];
}

function settingsOf(
  { write, read = [], hosts = [] }: Confinement,
  machine: Machine,
  control: string,
): SandboxRuntimeConfig {
  const ports = loopbackPorts(hosts);
  const scratch = realPaths(SHARED_SCRATCH);
  return {
    filesystem: {
      denyRead: [...hiddenFolders(machine), ...scratch.flatMap(entriesOf)],
      allowRead: realPaths([...write, ...read, ...nodeFolders(), control, installedRuntime().folder]),
      allowWrite: realPaths(write),
      denyWrite: scratch,
    },
    network: {
      allowedDomains: [...hosts, ...ports.map((port) => `127.0.0.1:${port}`)],
      deniedDomains: [],
      // macOS has no loopback of the sandbox's own to forward from.
      allowLocalBinding: ports.length > 0,
    },
  };
}

async function launcherOf(command: string, settings: SandboxRuntimeConfig, control: string): Promise<string[]> {
  if (settings.network.allowedDomains.length > 0) {
    // The runtime has one list of hosts per process, and each task may have its own.
    const file = join(control, 'settings.json');
    writeFileSync(file, stringifyJson(settings));
    return [process.execPath, installedRuntime().command, '--settings', file, '-c', command];
  }
  // Left uninitialised, it starts no proxy and takes no signals, and the sandbox has no network at all.
  const { SandboxManager } = await import('@anthropic-ai/sandbox-runtime');
  const { argv } = await SandboxManager.wrapWithSandboxArgv(command, undefined, settings);
  return argv;
}

function startScript(
  argv: readonly string[],
  { cwd, env, read = [], hosts = [], server }: Confinement,
  machine: Machine,
): string {
  const variables = Object.entries({ PATH: visiblePath(machine, read), ...env });
  return [
    ...(hosts.length > 0 && process.platform === 'linux' ? forwardingLines(loopbackPorts(hosts)) : []),
    ...(server ? handOverLines(server) : []),
    `cd ${shellWord(cwd)} || exit`,
    'unset OLDPWD TMPDIR',
    ...variables.map(([name, value]) => `export ${shellWord(`${name}=${value}`)}`),
    `exec ${argv.map(shellWord).join(' ')}`,
  ].join('\n');
}

/** A Linux sandbox has a loopback of its own. Each listed port there is joined to the machine's through the proxy. */
function forwardingLines(ports: readonly string[]): string[] {
  const isListening = (port: string) => `grep -q ":$(printf %04X ${port}) 0*:0000 0A" /proc/net/tcp /proc/net/tcp6`;
  return [
    `proxy=$(sed -E 's|.*:([0-9]+)/?$|\\1|' <<< "$HTTP_PROXY")`,
    `login=$(sed -E 's|.*://(.*)@.*|\\1|; s|%(..)|\\\\x\\1|g' <<< "$HTTP_PROXY"); login=$(printf %b "$login")`,
    ...ports.map(
      (port) =>
        `(socat -t 3600 TCP4-LISTEN:${port},bind=127.0.0.1,fork,reuseaddr "PROXY:127.0.0.1:127.0.0.1:${port},proxyport=$proxy,proxyauth=$login" <&- >/dev/null 2>&1 &)`,
    ),
    ...['$proxy', ...ports].map((port) => `for _ in {1..500}; do ${isListening(port)} 2>&- && break; sleep 0.01; done`),
  ];
}
