import type { Command } from 'commander';
import { command as evalsCommand } from '../../reporters/commands.ts';
import { plainLine } from '../../reporters/style.ts';
import { examples } from '../arguments.ts';
import type { TrialChoice } from '../row-filter.ts';
import { say } from '../terminal.ts';
import { addTrialChoice, pickTrial } from '../trial-choice.ts';

export function define(program: Command): void {
  addTrialChoice(program.command('task'))
    .summary('turn a stored or imported trial into a task')
    .description('Write a trial as a suite of one task: its prompt, fake tools, a stub script and proposed graders.')
    .option('--out <file>', 'the file to write, which must not exist (default: evals/TASK.yaml)')
    .addHelpText('after', examples('evals task imported 33 --out evals/double-cancel.yaml'))
    .action(async (run: string, task: string, flags: TrialChoice & { out?: string }) => {
      const { writeTaskFile } = await import('../../workflows/draft-task/file.ts');
      const trial = await pickTrial(run, { ...flags, task });
      const { row } = trial;
      const file = await writeTaskFile(trial, { out: flags.out, cwd: process.cwd(), env: process.env });
      const wrote = plainLine(`Wrote ${file} from trial ${row.trial} of ${row.task} (${row.status}).`);
      say(`${wrote}\nCheck its graders under \`expect\`, and run it: ${evalsCommand(['run', file])}`);
    });
}
