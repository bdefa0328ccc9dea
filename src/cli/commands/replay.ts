import { type Command, InvalidArgumentError } from 'commander';
import { type Limits, limitFields } from '../../agent/limits.ts';
import { ReplayTotals } from '../../analysis/back-test-totals.ts';
import { ConfigError } from '../../base/error.ts';
import { EXIT, type ExitCode } from '../../core/run.ts';
import { replayJson, replayText } from '../../reporters/back-test.ts';
import { plainLine, styleFor } from '../../reporters/style.ts';
import { openRun } from '../../store/reader.ts';
import { examples, RUN_HELP } from '../arguments.ts';
import { warn } from '../complaints.ts';
import { print } from '../reports.ts';

const CAPS = {
  max_turns: ['--max-turns <n>', 'turns per trial'],
  max_cost_usd: ['--max-cost-usd <usd>', 'spend per trial'],
  max_tokens: ['--max-tokens <n>', 'input and output tokens per trial'],
  timeout_seconds: ['--timeout-seconds <n>', 'time per trial'],
  max_consecutive_failures: ['--max-consecutive-failures <n>', 'failures of one tool in a row'],
  max_repeats: ['--max-repeats <n>', 'repeats of one call with the same result'],
} as const;

export function define(program: Command): void {
  const limits: Partial<Limits> = {};
  const command = program
    .command('replay')
    .summary('back-test a policy or a cap against stored transcripts')
    .description(
      'Play stored or imported trials through the loop, with their recorded replies and tool results. ' +
        'With a policy or a cap, report what it would have changed. Nothing is called or written.',
    )
    .argument('[run]', RUN_HELP, 'latest')
    .option('--policy <file>', 'a policy file to back-test, with its limits')
    .addHelpText('after', examples('evals replay imported --policy policy.yaml', 'evals replay latest --max-turns 10'))
    .action(async (run: string, flags: { policy?: string; json?: boolean }) => {
      process.exitCode = await replay(run, limits, flags);
    });
  for (const cap of Object.keys(CAPS) as (keyof typeof CAPS)[]) {
    command.option(CAPS[cap][0], `a cap on ${CAPS[cap][1]}`, (text) => {
      const { data, error } = limitFields[cap].safeParse(Number(text.trim() || Number.NaN));
      if (error) throw new InvalidArgumentError(`${error.issues[0]?.message}.`);
      limits[cap] = data;
      return data;
    });
  }
  command.option('--json', 'print one JSON document, with every trial and call');
}

async function replay(
  ref: string,
  limits: Partial<Limits>,
  flags: { policy?: string; json?: boolean },
): Promise<ExitCode> {
  const cwd = process.cwd();
  const run = await openRun(ref, cwd);
  const { replayTrial } = await import('../../workflows/back-test/back-test.ts');
  const policy =
    flags.policy === undefined
      ? undefined
      : await (await import('../../suite/checked-file.ts')).loadPolicyFile(flags.policy, cwd);
  const totals = new ReplayTotals();
  async function* trials() {
    for await (const record of run.records()) {
      const trial = await replayTrial(record, run.manifest, { policy, limits });
      totals.add(trial);
      yield trial;
    }
    if (totals.trials === 0) throw new ConfigError(`${run.ref} holds no trials.`);
  }
  const style = styleFor(process.stdout, process.env);
  await print(flags.json ? replayJson(trials(), totals) : replayText(trials(), totals, style), !flags.json);
  warn(run.warnings, plainLine);
  if (totals.drift > 0) return EXIT.drift;
  return totals.no_transcript === totals.trials ? EXIT.unevaluated : EXIT.passed;
}
