import { readdirSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { ENTRY_POINTS } from '../../core/code-hash.ts';
import { agentFor } from '../../suite/agent-for.ts';
import { statOf } from '../../suite/checked-file.ts';
import { type Candidate, findCandidates } from '../../suite/discover.ts';
import { type Attempt, attemptSuites } from '../../suite/load.ts';
import { importedFiles } from '../../tools/user-code/imported-files.ts';
import { launchedScripts } from '../../trial/server-code.ts';

const POLL_MS = 150;
/** Polling takes at most a tenth of the time, however large the fixtures are. */
const REST_PER_LOOK = 9;
const UNWATCHED = /^(node_modules|\.git|\.DS_Store|4913|\.#.*|.*(~|\.sw[a-p]|___jb_\w+___))$/;

/** A fingerprint of each file that changes with every save, by absolute path. */
type Stamps = Map<string, string>;

export interface Change {
  /** The absolute paths that were saved, added or removed. */
  saved: string[];
  /** The suites that depend on them, sound or not. */
  affected: Attempt[];
}

/**
 * Finds the suites that a save affects. It polls, since the system's file events lose a file that an editor replaces,
 * and do not cross the mounts of containers.
 */
export class SuiteWatcher {
  readonly #paths: readonly string[];
  readonly #cwd: string;
  readonly #outputs: Set<string>;
  #suites: Attempt[] = [];
  #stamps: Stamps = new Map();
  #inputs = new Map<string, Stamps>();

  /** `outputs` are the files and folders that a run writes, which must not start the next. */
  constructor(paths: readonly string[], cwd: string, outputs: readonly string[]) {
    this.#paths = paths;
    this.#cwd = cwd;
    this.#outputs = new Set(outputs.map((path) => resolve(cwd, path)));
  }

  /** What has changed since the last call. The first gives every suite. */
  async read(): Promise<Change> {
    // Stamped first, so that a save during the load counts as the next change.
    const { candidates, stamps } = await this.#look();
    this.#suites = await attemptSuites(candidates, this.#cwd);
    for (const attempt of this.#suites) for (const path of this.#scriptsOf(attempt)) attempt.files.add(path);
    const saved = new Set<string>();
    const before = this.#inputs;
    this.#inputs = new Map();
    const affected = this.#suites.filter((suite) => {
      const inputs = this.#stampAll(suite.files);
      for (const [path, stamp] of inputs) {
        if (stamps.has(path)) inputs.set(path, stamps.get(path) as string);
        else stamps.set(path, stamp);
      }
      this.#inputs.set(suite.source.path, inputs);
      const earlier = before.get(suite.source.path);
      const changed = earlier ? differing(earlier, inputs) : [suite.source.path];
      for (const path of changed) saved.add(path);
      return changed.length > 0;
    });
    this.#stamps = stamps;
    return { saved: [...saved], affected };
  }

  /** Waits until a file has changed and the changes have stopped (debouncing), or until `signal` fires. */
  async nextChange(signal: AbortSignal | undefined): Promise<void> {
    let last = this.#stamps;
    while (!signal?.aborted) {
      const startedAt = performance.now();
      const { stamps } = await this.#look();
      if (differing(this.#stamps, stamps).length > 0 && differing(last, stamps).length === 0) return;
      last = stamps;
      const restMs = Math.max(POLL_MS, (performance.now() - startedAt) * REST_PER_LOOK);
      await sleep(restMs, undefined, { signal }).catch(() => {});
    }
  }

  #scriptsOf({ suite, findings }: Attempt): string[] {
    if (!suite || findings.length > 0) return [];
    const agents = suite.tasks.flatMap((task) =>
      [undefined, ...Object.values(task.suiteVariants ?? suite.variants ?? {})].map((layer) =>
        agentFor(suite, task, layer),
      ),
    );
    return launchedScripts(agents, dirname(suite.path), this.#cwd, process.env);
  }

  async #look(): Promise<{ candidates: Candidate[]; stamps: Stamps }> {
    const found = await Promise.all(this.#paths.map((path) => findCandidates(path, this.#cwd)));
    const outputs = [...this.#outputs];
    const candidates = found
      .flat()
      .filter(({ path }) => !outputs.some((output) => path === output || path.startsWith(join(output, '/'))));
    const files = [...candidates.map(({ path }) => path), ...this.#suites.flatMap(({ files }) => [...files])];
    return { candidates, stamps: this.#stampAll(files) };
  }

  /** Includes the files inside each folder, and whatever each module imports. */
  #stampAll(named: Iterable<string>): Stamps {
    const stamps: Stamps = new Map();
    const roots = [...named];
    const paths = new Set([...roots, ...importedFiles(roots)].map((path) => path.replace(ENTRY_POINTS, '')));
    // Imports are added to the set during the loop, and so are visited too.
    for (const path of paths) {
      const stats = statOf(path);
      if (!stats) continue;
      // A folder has no stamp, since a run makes those above its recordings.
      if (!stats.isDirectory()) stamps.set(path, `${stats.ino} ${stats.size} ${stats.mtimeMs}`);
      try {
        if (stats.isDirectory()) {
          for (const entry of readdirSync(path, { withFileTypes: true })) {
            const inner = join(path, entry.name);
            const isLinkedFolder = entry.isSymbolicLink() && statOf(inner)?.isDirectory();
            if (!UNWATCHED.test(entry.name) && !this.#outputs.has(inner) && !isLinkedFolder) paths.add(inner);
          }
        }
      } catch {
        // It went away in mid-save, or cannot be read, which the run will say.
      }
    }
    return stamps;
  }
}

function differing(before: Stamps, after: Stamps): string[] {
  return [...new Set([...before.keys(), ...after.keys()])].filter((path) => before.get(path) !== after.get(path));
}
