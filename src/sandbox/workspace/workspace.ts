import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { describeError, HarnessError } from '../../base/error.ts';
import { clip } from '../../base/text.ts';
import type { TrialFolders } from '../../core/runtime/sandbox.ts';
import { createPathMask, type PathMask } from '../../core/secrets/path-mask.ts';
import type { FileChange, Outcome, Tool, ToolResult } from '../../core/tool.ts';
import { applyChanges } from './apply-changes.ts';
import { ChangeLog } from './change-log.ts';
import type { Copies, Copy } from './copy.ts';
import type { Fixture } from './fixture.ts';
import { KnownFiles } from './known-files.ts';

/** What models and recordings see in place of a trial's own folder. A shell takes it as it is, unlike `<workspace>`. */
const STAND_IN = '/retake';

interface Opened {
  copy: Copy;
  folders: TrialFolders;
  log: ChangeLog;
}

/** One trial's files. Nothing is copied until `open` is called, and `close` must be. */
export class Workspace {
  readonly fixture: Fixture;
  readonly known: KnownFiles;
  /** Hides the run's folders and this workspace's. It reveals only the latter: `<project>` in a file is just text. */
  readonly mask: PathMask = {
    hide: (value) => this.#runMask.hide(this.#ownMask.hide(value)),
    reveal: (value) => this.#ownMask.reveal(value),
  };
  readonly #copies: Copies;
  readonly #start: readonly FileChange[];
  readonly #runMask: PathMask;
  #ownMask = createPathMask({});
  #opening: Promise<Opened> | undefined;
  #queue: Promise<unknown> = Promise.resolve();
  #onClose: (() => Promise<void>) | undefined;
  readonly #closing = new AbortController();

  constructor(fixture: Fixture, copies: Copies, runMask: PathMask, changes: readonly FileChange[]) {
    this.fixture = fixture;
    this.known = new KnownFiles(fixture);
    this.#copies = copies;
    this.#runMask = runMask;
    this.#start = changes;
  }

  async open(): Promise<TrialFolders> {
    return (await this.#opened()).folders;
  }

  /** Runs `work` once all earlier work has ended, even that of a call which timed out. Never call it from `work`. */
  inTurn<T>(work: (folders: TrialFolders, log: ChangeLog) => T | Promise<T>): Promise<T> {
    const done = this.#queue.then(async () => {
      const { folders, log } = await this.#opened();
      return work(folders, log);
    });
    this.#queue = done.catch(() => {});
    return done.catch((error) => Promise.reject(this.#explain(error)));
  }

  /** Resolves when the workspace is open and free. Waiting for that is no part of a tool's time. */
  ready(): Promise<TrialFolders> {
    return this.inTurn((folders) => folders);
  }

  /** What has changed since this was last asked, with machine paths hidden. */
  changes(): Promise<FileChange[]> {
    return this.inTurn(async (_, log) => this.mask.hide(await log.scan()));
  }

  async outcome(): Promise<Required<Pick<Outcome, 'files' | 'fixture'>>> {
    const fixture = this.fixture.digest;
    if (!this.#opening && this.#start.length === 0) return { fixture, files: [] };
    return this.inTurn(async (_, log) => {
      await log.scan();
      return { fixture, files: this.mask.hide(log.total) };
    });
  }

  /** For a tool that may change any file: its calls run alone, and each reports what it changed. */
  watch(tool: Tool): Tool {
    return {
      ...tool,
      exclusive: true,
      changesAfterTimeout: () => this.changes(),
      run: async (args, step, call) => {
        await step.offClock(this.ready());
        step.signal.throwIfAborted();
        const result = await tool.run(args, step, call);
        // The result of a call that timed out is dropped, so its changes are left for `changesAfterTimeout`.
        return step.signal.aborted ? result : withFiles(result, await this.changes());
      },
    };
  }

  /** For stopping the workspace's sandbox, after its last work and before its folders are reused. */
  onClose(stop: () => Promise<void>): void {
    this.#onClose = stop;
  }

  async close(): Promise<void> {
    if (this.#closing.signal.aborted) return;
    this.#closing.abort(new HarnessError('the trial has ended'));
    await this.#queue;
    await this.#onClose?.();
    const opened = await this.#opening?.catch(() => undefined);
    if (opened) this.#copies.giveBack(this.fixture.folder, opened.copy);
  }

  #opened(): Promise<Opened> {
    if (this.#closing.signal.aborted) return Promise.reject(this.#closing.signal.reason);
    this.#opening ??= this.#build().catch((error) => Promise.reject(this.#explain(error)));
    return this.#opening;
  }

  async #build(): Promise<Opened> {
    const copy = await this.#copies.take(this.fixture.folder, this.#closing.signal);
    try {
      const base = copy.temp.path;
      const folders = { workspace: copy.root, home: join(base, 'home'), tmp: join(base, 'tmp') };
      mkdirSync(folders.home);
      mkdirSync(folders.tmp);
      this.#ownMask = maskOf(base, folders);
      const start = this.#start.map((change) =>
        change.after && 'link' in change.after ? this.#runMask.reveal(change) : change,
      );
      await applyChanges(copy.root, [...this.fixture.inline, ...this.#ownMask.reveal(start)]);
      const log = new ChangeLog(this.fixture, copy);
      if (this.#start.length > 0) await log.scan();
      return { copy, folders, log };
    } catch (error) {
      copy.temp.remove();
      throw error;
    }
  }

  #explain(error: unknown): HarnessError {
    if (error instanceof HarnessError) return error;
    return new HarnessError(`the workspace cannot be used: ${clip(this.mask.hide(describeError(error)), 300)}`);
  }
}

export function withFiles(result: ToolResult, files: FileChange[]): ToolResult {
  return files.length > 0 ? { ...result, files } : result;
}

function maskOf(base: string, folders: TrialFolders): PathMask {
  const each = Object.entries(folders).map(([name, path]) => [`${STAND_IN}/${name}`, [path]]);
  // `/retake` alone is never turned back into a real path, since it could be part of a URL.
  return {
    hide: createPathMask({ [STAND_IN]: [base] }).hide,
    reveal: createPathMask(Object.fromEntries(each)).reveal,
  };
}
