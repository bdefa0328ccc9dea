import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { assemble } from '../agent/build-agent.ts';
import type { AgentConfig } from '../agent/config.ts';
import type { Journal, LiveStep, StepKind, Steps } from '../core/journal.ts';
import type { ProgramSpec } from '../core/spec/harness.ts';
import { isStub } from '../core/spec/model.ts';
import { BUILT_IN_TOOLS, sandboxOf } from '../core/spec/workspace.ts';
import type { ToolResult } from '../core/tool.ts';
import { type Harness, isUsersProgram } from '../harnesses/adapters/harness.ts';
import { harnessOf } from '../harnesses/adapters/harnesses.ts';
import type { Gateway } from '../harnesses/program/gateway.ts';
import { runProgram } from '../harnesses/program/run-program.ts';
import { Sequencer } from '../harnesses/program/sequencer.ts';
import { ToolNames } from '../harnesses/tool-names.ts';
import type { Cell } from '../plan/plan.ts';
import { endpointOf } from '../providers/endpoint.ts';
import type { Relay } from '../providers/http/relay.ts';
import { splitModelId } from '../providers/requests.ts';
import { createNormaliser, type Normaliser } from '../replay/drift.ts';
import { spawnConfined } from '../sandbox/confine.ts';
import { applyChanges } from '../sandbox/workspace/apply-changes.ts';
import { filesIn } from '../sandbox/workspace/files-in.ts';
import type { TrialFolders, Workspace } from '../sandbox/workspace/workspace.ts';
import type { AgentContext, Project, ToolHosts } from './context.ts';
import { checkProgram } from './preflight/harness.ts';
import { findProgram, type Program } from './program-files.ts';
import { outcomeStep, type Play, preparePlay } from './reference-agent.ts';

/** Wires a ready-made harness to the gateway, the sandbox and the suite's tools. Throws `ConfigError`. */
export async function prepareProgram(
  spec: ProgramSpec,
  config: AgentConfig,
  cells: readonly Cell[],
  context: AgentContext,
): Promise<{ play: Play; normalise: Normaliser }> {
  const harness = harnessOf(spec);
  checkProgram(config, spec, harness, cells);
  const normalise = createNormaliser(context.redactor, [...harness.masks, ...(config.masks ?? [])]);
  const steady = (text: string) => String(normalise(text));
  let relaying: Promise<Relay> | undefined;
  const relayed = { stall_seconds: context.stallSeconds, ...config.model };
  const relay = () =>
    (relaying ??= import('../providers/http/relay.ts').then(({ openRelay }) => openRelay(relayed, context.env)));
  const modelUrl = isStub(config.model) ? undefined : endpointOf(config.model, context.env).url;
  // Claude Code and Codex are set up by us to use the gateway alone.
  const reach = { ...(isUsersProgram(spec) && sandboxOf(config)), modelUrl };

  const play = await preparePlay(config, context, async (setup, toolbox, { cell }) => {
    const program = findProgram(spec, harness, cell.suite.file, context);
    await context.shell.require(sandboxOf(config));
    // `workspaceOf` gives every program one.
    const workspace = toolbox.workspace as Workspace;
    const folders = await workspace.open();
    const tools = toolbox.tools.filter(({ definition }) => !harness.tools || !BUILT_IN_TOOLS.includes(definition.name));
    const served = tools.map(({ definition }) => definition.name);
    const sequencer = new Sequencer(keepingFiles(setup.journal, workspace), context.interrupt);
    const { agent } = await assemble({ ...setup, tools, journal: sequencer });
    const place = { spec, harness, config, program, folders, hasSuiteTools: tools.length > 0 };
    const stop = await runProgram({
      agent,
      sequencer,
      harness,
      spec,
      steady,
      redactor: context.redactor,
      relay,
      mask: workspace.mask,
      files: filesIn(folders.workspace),
      prompt: cell.task.prompt,
      home: folders.home,
      reach,
      names: new ToolNames(harness, served, !sandboxOf(config).unconfined),
      start: (gateway) => start(place, gateway, context),
    });
    if (stop === 'interrupted') return;
    const recorded = await outcomeStep(setup.journal, async () => (await toolbox.outcome?.()) ?? {});
    // The files are this run's. A replay skips the wait for a deadline, though, and with it what the program did then.
    const outcome = stop === 'error_timeout' ? recorded : { ...recorded, ...(await workspace.outcome()) };
    setup.emit({ type: 'outcome', atMs: sequencer.nowMs, outcome });
  });
  return { play, normalise };
}

interface Place {
  spec: ProgramSpec;
  harness: Harness;
  config: AgentConfig;
  program: Program;
  folders: TrialFolders;
  hasSuiteTools: boolean;
}

function start(
  { spec, harness, config, program, folders, hasSuiteTools }: Place,
  { url, token, server }: Gateway,
  context: Project & ToolHosts,
) {
  const { home, tmp } = folders;
  const sandbox = sandboxOf(config);
  const model = isStub(config.model) ? undefined : splitModelId(config.model.id).name;
  const setting = {
    url,
    token,
    model,
    system: config.system,
    home,
    tmp,
    hasSuiteTools,
    isConfined: !sandbox.unconfined,
  };
  const { args, env, files } = harness.launch(setting);
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(home, name)), { recursive: true });
    writeFileSync(join(home, name), text);
  }
  const rules = context.shell.rulesFor(folders, sandbox);
  return spawnConfined(
    isUsersProgram(spec) ? program.argv : [...program.argv, ...args, ...(spec.args ?? [])],
    {
      ...rules,
      env: { ...rules.env, ...env },
      read: [...(rules.read ?? []), ...program.read],
      server,
    },
    context,
  );
}

/** The suite's tools do not run on replay, but the program does, and must find the files that they left. */
function keepingFiles(journal: Journal, workspace: Workspace): Journal {
  return Object.assign(Object.create(journal) as Journal, {
    async step<K extends StepKind>(kind: K, input: Steps[K]['input'], live: LiveStep<K>, timeoutMs?: number) {
      let hasRun = false;
      const watched: LiveStep<K> = (step) => {
        hasRun = true;
        return live(step);
      };
      const result = await journal.step(kind, input, watched, timeoutMs);
      const isCall = kind === 'tool' || kind === 'changes';
      const files = isCall && !hasRun && result.ended === 'done' && (result.value as ToolResult).files;
      if (files) await workspace.inTurn((folders) => applyChanges(folders.workspace, workspace.mask.reveal(files)));
      return result;
    },
  });
}
