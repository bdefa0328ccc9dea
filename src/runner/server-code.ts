import { readFileSync } from 'node:fs';
import { resolve, sep } from 'node:path';
import { fillVariables, type McpServerSpec } from '../core/mcp-spec.ts';
import type { Env } from '../core/run.ts';
import { statOf } from '../suite/checked-file.ts';
import { localImports, MODULE } from './inputs.ts';

const SCRIPT = /\.([cm]?[jt]sx?|py|rb|sh|bash|php|pl|lua|go|jar|ps1)$/;
/** For `node server`, `node .` and `python -m server`. */
const ENDINGS = ['', '.js', '.py', '/index.js', '/__main__.py'];
const INSTALLED = /^(node_modules|\.?venv|site-packages)$/;

/** A local MCP server's own scripts. Other files among its arguments are data, which it may well write to. */
export function serverScripts(spec: McpServerSpec, suiteFolder: string, project: string, env: Env): string[] {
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
  const scripts = new Set([...(isOwn(program) && (isProjects || SCRIPT.test(program)) ? [program] : []), ...named]);
  // The set grows as scripts are read.
  for (const path of scripts) {
    if (MODULE.test(path)) for (const imported of localImports(path, readFileSync(path, 'utf8'))) scripts.add(imported);
  }
  return [...scripts];
}
