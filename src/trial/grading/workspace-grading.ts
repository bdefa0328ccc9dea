import * as z from 'zod';
import { DriftError } from '../../base/error.ts';
import { shortHash } from '../../base/hash.ts';
import { canonicalJson, stringifyJson } from '../../base/json/json.ts';
import { HiddenText, HiddenTextError, holdsMark, REDACTED } from '../../core/secrets/hidden.ts';
import { type CommandResult, sandboxOf, workspaceOf } from '../../core/spec/workspace.ts';
import type { FileChange, Outcome } from '../../core/tool.ts';
import type { Transcript } from '../../core/transcript.ts';
import type { GradingCommand, WorkspaceServices } from '../../core/workspace-services.ts';
import type { PlannedTrial } from '../../plan/plan.ts';
import { cassettePath, readCassette, writeCassette } from '../../replay/cassette-file.ts';
import type { Fixture } from '../../sandbox/workspace/fixture.ts';
import { entryIn } from '../../sandbox/workspace/outcome.ts';
import type { CassetteStore, LiveSteps, RunChoices, Scrubbers, ToolHosts } from '../context.ts';

export const COMMANDS_PART = 'commands';

type Ending = CommandResult | 'timeout';

const commandLine = z.object({
  input: z.object({ key: z.string() }),
  output: z.object({ exitCode: z.int(), output: z.string() }).optional(),
});

type CommandContext = RunChoices & CassetteStore & Scrubbers & LiveSteps & ToolHosts;

/** Serves the `file` and `command` graders of one trial from its fixture and its recorded changes. */
export class WorkspaceGrading implements WorkspaceServices {
  readonly #trial: PlannedTrial;
  readonly #transcript: Transcript;
  readonly #outcome: Outcome;
  readonly #context: CommandContext;
  readonly #isStored: boolean;
  readonly #lines: string[] = [];
  #recorded: Map<string, Ending> | undefined;

  constructor(trial: PlannedTrial, transcript: Transcript, context: CommandContext, isStored: boolean) {
    this.#trial = trial;
    this.#transcript = transcript;
    this.#outcome = transcript.outcome;
    this.#context = context;
    this.#isStored = isStored;
  }

  async entry(path: string) {
    const changes = this.#outcome.files ?? [];
    const own = changes.find((change) => change.path === path)?.after;
    // What the trial wrote is in its outcome, whatever has become of the fixture since.
    if (own && !('link' in own)) return own;
    return this.#context.redactor.value(entryIn(await this.#fixture(), changes, path));
  }

  async run(command: GradingCommand): Promise<Ending> {
    const { mode, workspaces, cassettes, redactor } = this.#context;
    const { id, cell } = this.#trial;
    const overlay = command.overlay ? await workspaces.fixture({ from: command.overlay }) : undefined;
    const { env, hosts } = sandboxOf(cell.agent);
    const { files, fixture } = redactor.value(this.#outcome);
    // Version 1 ran commands on the scrubbed files, so those results must not be found.
    const ranOn = holdsMark(files) ? { real: files } : files;
    const key = shortHash(canonicalJson([{ ...command, overlay: overlay?.digest }, env, hosts, fixture, ranOn]));
    const path = cassettePath(cassettes, id, COMMANDS_PART);
    this.#recorded ??= mode === 'replay' || mode === 'record' ? readEndings(path) : new Map();
    // The key does not tell one secret from another.
    const recorded = files === this.#outcome.files ? this.#recorded.get(key) : undefined;
    const ending = recorded ?? redactor.value(await this.#runAfresh(command, overlay));

    // A stored trial may be older than the agent's recording, whose results it must not replace.
    if (!this.#isStored && (mode === 'record' || mode === 'record-all')) {
      const input = { name: 'command', args: { command: redactor.text(command.run) }, key };
      const answer = ending === 'timeout' ? { timeout: true } : { output: { status: 'ok', ...ending } };
      this.#lines.push(stringifyJson({ step: 'tool', input, ...answer, ms: 0 }));
      writeCassette(path, id, this.#lines);
    }
    return ending;
  }

  async #runAfresh({ run, timeoutSeconds }: GradingCommand, overlay: Fixture | undefined): Promise<Ending> {
    if (HiddenText.of(this.#transcript).isIn(this.#outcome.files?.map(({ path, after }) => [path, after]))) {
      throw new HiddenTextError(`the command cannot be run on files in which ${REDACTED} hides a secret`);
    }
    const { workspaces, shell, interrupt } = this.#context;
    const sandbox = sandboxOf(this.#trial.cell.agent);
    await shell.require(sandbox);
    const workspace = workspaces.create(await this.#fixture(), [...(this.#outcome.files ?? []), ...filesOf(overlay)]);
    try {
      await workspace.open();
      const deadline = AbortSignal.timeout(Math.ceil(timeoutSeconds * 1000));
      const result = await shell.run(run, workspace, sandbox, AbortSignal.any([deadline, interrupt]));
      if (interrupt.aborted) throw new Error('the run was interrupted');
      return deadline.aborted ? 'timeout' : result;
    } finally {
      await workspace.close();
    }
  }

  async #fixture(): Promise<Fixture> {
    const fixture = await this.#context.workspaces.fixture(workspaceOf(this.#trial.cell.agent) ?? {});
    if (fixture.digest === this.#outcome.fixture) return fixture;
    throw new Error(
      'the fixture is not the one that this trial ran on, so its workspace cannot be rebuilt; run it again',
    );
  }
}

function filesOf(fixture: Fixture | undefined): FileChange[] {
  return [...(fixture?.hashes.keys() ?? [])].map((path) => ({
    path,
    before: null,
    after: fixture?.content(path) ?? null,
  }));
}

/** A recording that cannot be read is as good as none, since a command costs nothing to run again. */
function readEndings(path: string): Map<string, Ending> {
  try {
    const lines = readCassette(path)?.lines.flatMap((line) => commandLine.safeParse(line).data ?? []) ?? [];
    return new Map(lines.map(({ input, output }) => [input.key, output ?? 'timeout']));
  } catch (error) {
    if (error instanceof DriftError) return new Map();
    throw error;
  }
}
