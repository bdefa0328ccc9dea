import { join } from 'node:path';
import { type AgentConfig, mergeAgent } from '../../agent/config.ts';
import { hasFunctionTools, modulesOf } from '../../agent/requirements.ts';
import { ConfigError } from '../../base/error.ts';
import { isRecord, stringifyJson } from '../../base/json/json.ts';
import { isFunctionRef } from '../../core/spec/function-ref.ts';
import { agentModuleOf } from '../../core/spec/harness.ts';
import { workspaceOf } from '../../core/spec/workspace.ts';
import { FileChecker } from '../checked-file.ts';
import { type Loading, throwFindings } from '../findings.ts';
import { loadSuites, readSuite } from '../load.ts';
import type { Suite } from '../types.ts';
import { parseYaml } from '../yaml-values.ts';
import { extractFunctions } from './functions.ts';
import type { SuiteObject } from './types.ts';

/** Files, folders and globs, or one suite as an object. */
export type SuiteSource = string | readonly string[] | SuiteObject;

export function isSuiteObject(given: SuiteSource): given is SuiteObject {
  return typeof given !== 'string' && !Array.isArray(given);
}

/** `isFree` marks a run that must spend nothing. */
export async function loadSource(given: SuiteSource, cwd: string, isFree: boolean): Promise<Suite[]> {
  return isSuiteObject(given) ? [await loadSuiteObject(given, cwd, isFree)] : loadSuites([given].flat(), cwd);
}

/** Checked as a file in `cwd` would be. */
async function loadSuiteObject(given: unknown, cwd: string, isFree: boolean): Promise<Suite> {
  if (!isRecord(given) || typeof given.name !== 'string') {
    throw new ConfigError('A suite that is given as an object needs a `name`, which its recordings follow.');
  }
  const { written, functions } = extractFunctions(given);
  const file = `<suite ${given.name}>`;
  const loading: Loading = { cwd, findings: [], files: new Set() };
  const checker = new FileChecker({ file, path: join(cwd, '<suite>'), functions }, loading);
  const suite = (await readSuite(parseYaml(toJsonText(written, file), file), checker)) as Suite;
  await throwFindings(loading);
  const message = agentsOf(suite)
    .map((agent) => agentProblem(agent, isFree))
    .find(Boolean);
  if (message) throw new ConfigError([{ file, message }]);
  return suite;
}

/** JSON would drop a function, or turn a RegExp into `{}`, and with it a check. */
function toJsonText(written: unknown, file: string): string {
  return stringifyJson(written, (key, value: unknown) => {
    const isData = Array.isArray(value) || Object.prototype.toString.call(value) === '[object Object]';
    const isOther =
      typeof value === 'function' || typeof value === 'symbol' || (typeof value === 'object' && value && !isData);
    if (!isOther && !(typeof value === 'number' && !Number.isFinite(value))) return value;
    const message = `\`${key}\` must be JSON data; only a tool, an item of \`expect\` and the agent may be functions`;
    throw new ConfigError([{ file, message }]);
  }) as string;
}

function agentsOf({ agent, variants = { only: {} }, tasks }: Suite): AgentConfig[] {
  const layers = [...new Set(tasks.map((task) => task.agent))];
  return layers.flatMap((layer) => Object.values(variants).map((variant) => mergeAgent(agent, variant, layer)));
}

function agentProblem(agent: AgentConfig, isFree: boolean): string | undefined {
  if (isFree && isFunctionRef(agentModuleOf(agent.harness))) {
    return "an agent that is a function cannot be replayed, and may cost money; pass `mode: 'live'` to run it";
  }
  // A replay runs functions again but not modules or file tools, so it could not rebuild an outcome that both made.
  if (hasFunctionTools(agent) && (modulesOf(agent).length > 0 || workspaceOf(agent))) {
    return 'an agent with modules or a workspace cannot have functions as tools; put those in a module too';
  }
  return undefined;
}
