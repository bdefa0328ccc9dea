import { basename } from 'node:path';
import { shortHash } from '../../base/hash.ts';
import { stringifyJson } from '../../base/json/json.ts';
import type { ImportedTrial, Log } from '../../core/importer.ts';
import type { TrialId } from '../../core/trial.ts';

/** The suite and the variant of a trial whose log names none. */
const UNNAMED = 'imported';

export interface NameOptions {
  suite?: string | undefined;
  variant?: string | undefined;
}

/** Names trials by their content, never by their place, so that two imports pair up. */
export function createTrialNamer(options: NameOptions): (trial: ImportedTrial, log: Log) => TrialId {
  // To save memory, a task's consecutive trial numbers are kept as a count, and only the others in a set.
  const counted = new Map<string, number>();
  const beyond = new Set<string>();
  let warnedOf: Log | undefined;

  return (imported, log) => {
    const model = imported.events.find((event) => event.type === 'agent_start')?.model;
    const suite = options.suite ?? imported.suite ?? UNNAMED;
    const variant = options.variant ?? imported.variant ?? model ?? UNNAMED;
    const task = imported.task ?? taskOfPrompt(imported) ?? basename(log.name).replace(/\.\w+$/, '');
    const key = stringifyJson([suite, task, variant]);
    let count = counted.get(key) ?? 0;
    const wanted = Number.isSafeInteger(imported.trial) ? (imported.trial ?? 0) : 0;
    const trial = wanted > count && !beyond.has(key + wanted) ? wanted : count + 1;
    if (wanted > 0 && trial !== wanted && warnedOf !== log) {
      warnedOf = log;
      log.warn(`task "${task}" already has a trial ${wanted}, so such trials are added as further ones`);
    }
    if (trial === count + 1) count++;
    else beyond.add(key + trial);
    while (beyond.size > 0 && beyond.delete(key + (count + 1))) count++;
    counted.set(key, count);
    return { suite, task, variant, trial };
  };
}

function taskOfPrompt({ events }: ImportedTrial): string | undefined {
  const asked = events.find((event) => event.type === 'user_message' && !event.from && !event.agent);
  const prompt = asked?.type === 'user_message' && asked.text.trim();
  if (!prompt) return undefined;
  const words =
    prompt
      .slice(0, 40)
      .toLowerCase()
      .match(/[\p{L}\p{N}]+/gu) ?? [];
  return [...words.slice(0, 5), shortHash(prompt).slice(0, 10)].join('-');
}
