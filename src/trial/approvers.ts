import type { Approver } from '../agent/policy/permission-gate.ts';
import type { World } from '../agent/scope.ts';
import { HarnessError } from '../base/error.ts';
import { stringifyJson } from '../base/json/json.ts';
import { clip } from '../base/text.ts';
import type { Approval } from '../core/journal.ts';
import type { TrialId } from '../core/trial.ts';
import type { LiveSteps, Scrubbers } from './context.ts';

/** Nothing is approved for being truthy. */
export function moduleApprover(module: string, world: World, timeoutMs: number): Approver {
  return {
    source: 'module',
    timeoutMs,
    async answer({ name, args, approver }, step) {
      const approved = await world.callModule(module, { name, args, approver }, step);
      if (typeof approved === 'boolean') return { approved, by: 'module' };
      throw new HarnessError(`an approver returns true or false, not ${clip(stringifyJson(approved), 200)}`);
    },
  };
}

type Asker = Scrubbers & Pick<LiveSteps, 'interrupt'>;

/** A run has one terminal, so its trials take turns to ask. */
const lastQuestions = new WeakMap<Asker, Promise<unknown>>();

export function terminalApprover({ suite, task, trial }: TrialId, context: Asker): Approver {
  return {
    source: 'terminal',
    answer({ name, args, approver }, step) {
      const lines = [`${suite} › ${task}, trial ${trial}, asks ${approver}:`, `  ${name} ${stringifyJson(args)}`];
      const shown = lines
        .map((line) => context.redactor.text(line).replace(/[\p{C}\p{Zl}\p{Zp}]/gu, encodeHidden))
        .join('\n');
      const asked = Promise.resolve(lastQuestions.get(context)).then(() => askPerson(shown, context.interrupt));
      lastQuestions.set(context, asked);
      return step.offClock(asked);
    },
  };
}

/** The person must see all that they approve, so nothing may move the cursor or hide. */
function encodeHidden(character: string): string {
  return `\\u{${character.codePointAt(0)?.toString(16)}}`;
}

async function askPerson(shown: string, signal: AbortSignal): Promise<Approval> {
  const { stdin, stderr } = process;
  if (!stdin.isTTY || stdin.readableEnded || signal.aborted) return { approved: false, by: 'nobody' };
  const { createInterface } = await import('node:readline');
  // The terminal keeps its own line editing, and so Ctrl-C stays a signal.
  const lines = createInterface({ input: stdin, terminal: false, signal });
  stderr.write(`\n${shown}\nApprove? [y/N] `);
  const line = await new Promise<string | undefined>((resolve) =>
    lines.once('line', resolve).once('close', () => resolve(undefined)),
  );
  lines.close();
  return { approved: /^y(es)?$/i.test(line?.trim() ?? ''), by: line === undefined ? 'nobody' : 'terminal' };
}
