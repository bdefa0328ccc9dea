import { readFileSync } from 'node:fs';
import { join, resolve, sep } from 'node:path';
import type { AgentConfig } from '../agent/config.ts';
import { stringifyJson } from '../base/json/json.ts';
import type { Env } from '../core/run.ts';
import { programOf } from '../core/spec/harness.ts';
import { fillVariables, type McpServerSpec } from '../core/spec/mcp.ts';
import { statOf } from '../suite/checked-file.ts';
import { importedFiles } from '../tools/user-code/imported-files.ts';
import { folderWith } from '../tools/user-code/own-files.ts';
import { pythonImports } from './python-imports.ts';

const SCRIPT = /\.([cm]?[jt]sx?|py|rb|sh|bash|php|pl|lua|go|jar|ps1)$/;
/** For `node server`, `node .` and `python -m server`. */
const ENDINGS = ['', '.js', '.py', '/index.js', '/__main__.py'];
const INSTALLED = /^(node_modules|\.?venv|site-packages)$/;
const SCRIPT_RUNNER = /^(npm|pnpm|yarn|bun)$/;

type Launch = Pick<McpServerSpec, 'command' | 'args' | 'cwd'>;

/** The user's code behind these agents' local MCP servers and programs. */
export function launchedScripts(
  agents: Iterable<AgentConfig>,
  suiteFolder: string,
  project: string,
  env: Env,
): string[] {
  const launches = new Map<string, Launch>();
  for (const { mcp, harness } of new Set(agents)) {
    const [program, ...words] = programOf(harness)?.command ?? [];
    const all: Launch[] = [...Object.values(mcp ?? {}), { command: program, args: words }];
    for (const one of all) if (one.command) launches.set(stringifyJson([one.command, one.args, one.cwd]), one);
  }
  return [...launches.values()].flatMap((launch) => serverScripts(launch, suiteFolder, project, env));
}

/** A local MCP server's own scripts. Other files among its arguments are data, which it may well write to. */
export function serverScripts(spec: Launch, suiteFolder: string, project: string, env: Env): string[] {
  const folder = spec.cwd ?? suiteFolder;
  const [command = '', ...args] = [spec.command ?? '', ...(spec.args ?? [])].map((word) =>
    fillVariables(word, env, () => ''),
  );
  const isOwn = (path: string) => statOf(path)?.isFile() && !path.split(sep).some((part) => INSTALLED.test(part));
  const isScript = (path: string) => SCRIPT.test(path) || readFileSync(path, 'latin1').startsWith('#!');
  // An argument may be a whole command line, as after `sh -c`, or a flag with its value.
  const named = args
    .flatMap((arg) => [arg, ...arg.split(/[\s;&='"]+/)])
    .filter(Boolean)
    .flatMap((word) => [word, word.replace(/(?<=\w)\.(?=\w)/g, '/')])
    .flatMap((word) => ENDINGS.map((ending) => resolve(folder, word) + ending))
    .filter((path) => isOwn(path) && (SCRIPT.test(path) || (!/\.\w+$/.test(path) && isScript(path))));
  const program = resolve(folder, command);
  const isProjects = command.startsWith('.') || (command.includes('/') && program.startsWith(project + sep));
  const scripts = [...(isOwn(program) && (isProjects || SCRIPT.test(program)) ? [program] : []), ...named];
  const behind = SCRIPT_RUNNER.test(command) ? packageScripts(args, folder, project, env) : [];
  return [...new Set([...scripts, ...importedFiles(scripts), ...pythonImports(scripts, folder, isOwn), ...behind])];
}

/** For `npm run NAME`: the package.json that defines the script, and the files that the script names. */
function packageScripts(args: readonly string[], folder: string, project: string, env: Env): string[] {
  const cwd = folderWith('package.json', resolve(folder, 'package.json'));
  if (!cwd) return [];
  const file = join(cwd, 'package.json');
  const scripts = new Map<string, string>(Object.entries(JSON.parse(readFileSync(file, 'utf8').trim()).scripts ?? {}));
  const names = new Set(args);
  // The set grows, since one script may run another.
  for (const name of names) for (const word of scripts.get(name)?.split(/[\s;&'"]+/) ?? []) names.add(word);
  const lines = [...names].flatMap((name) => scripts.get(name) ?? []);
  return lines.length > 0 ? [file, ...serverScripts({ command: 'sh', args: lines, cwd }, folder, project, env)] : [];
}
