import { readFileSync } from 'node:fs';
import { resolve, sep } from 'node:path';
import type { AgentConfig } from '../agent/config.ts';
import { stringifyJson } from '../base/json/json.ts';
import type { Env } from '../core/run.ts';
import { programOf } from '../core/spec/harness.ts';
import { fillVariables, type McpServerSpec } from '../core/spec/mcp.ts';
import { statOf } from '../suite/checked-file.ts';
import { importedFiles } from '../tools/user-code/imported-files.ts';

const SCRIPT = /\.([cm]?[jt]sx?|py|rb|sh|bash|php|pl|lua|go|jar|ps1)$/;
/** For `node server`, `node .` and `python -m server`. */
const ENDINGS = ['', '.js', '.py', '/index.js', '/__main__.py'];
const INSTALLED = /^(node_modules|\.?venv|site-packages)$/;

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
  return [...new Set([...scripts, ...importedFiles(scripts)])];
}
