import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { AgentConfig } from '../agent/config.ts';
import { assemble } from '../agent/harness.ts';
import type { ProgramSpec } from '../core/harness-spec.ts';
import type { Journal, LiveStep, StepKind, Steps } from '../core/journal.ts';
import { isStub } from '../core/model-spec.ts';
import type { ToolResult } from '../core/tool.ts';
import { BUILT_IN_TOOLS, sandboxOf } from '../core/workspace-spec.ts';
import type { Gateway } from '../external/gateway.ts';
import { type Harness, isUsersProgram } from '../external/harnesses/harness.ts';
import { harnessOf } from '../external/harnesses/harnesses.ts';
import { runProgram } from '../external/run-program.ts';
import { Sequencer } from '../external/sequencer.ts';
import { ToolNames } from '../external/tool-names.ts';
import { endpointOf } from '../models/endpoint.ts';
import type { Relay } from '../models/relay.ts';
import { splitModelId } from '../models/wire/requests.ts';
import { createNormaliser, type Normaliser } from '../replay/drift.ts';
import { spawnConfined } from '../tools/sandbox/confine.ts';
import { applyChanges } from '../tools/workspace/apply-changes.ts';
import { filesIn } from '../tools/workspace/files-in.ts';
import type { TrialFolders, Workspace } from '../tools/workspace/workspace.ts';
import type { RunContext } from './context.ts';
import { checkProgram } from './harness-problems.ts';
import type { Cell } from './plan.ts';
import { findProgram, type Program } from './program-files.ts';
import { outcomeStep, type Play, preparePlay } from './reference-agent.ts';

/** Wires a ready-made harness to the gateway, the sandbox and the suite's tools. Throws `ConfigError`. */
export async function prepareProgram(
  spec: ProgramSpec,
  config: AgentConfig,
  cells: readonly Cell[],
  context: RunContext,
): Promise<{ play: Play; normalise: Normaliser }> {
  const harness = harnessOf(spec);
  checkProgram(config, spec, harness, cells);
  const normalise = createNormaliser(context.redactor, [...harness.masks, ...(config.masks ?? [])]);
  const steady = (text: string) => String(normalise(text));
  let relaying: Promise<Relay> | undefined;
  const relayed = { stall_seconds: context.stallSeconds, ...config.model };
  const relay = () =>
    (relaying ??= import('../models/relay.ts').then(({ openRelay }) => openRelay(relayed, context.env)));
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
  context: RunContext,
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
