import type { Command } from 'commander';
import { DEFAULT_CONCURRENCY } from '../../plan/options.ts';
import { examples, positiveInteger } from '../arguments.ts';
import { notice } from '../complaints.ts';
import { listenForInterrupt } from '../interrupt.ts';

export function define(program: Command): void {
  program
    .command('worker')
    .summary('play trials from a queue')
    .description('Play the trials of `evals run --queue`, with the suites in this folder and the keys of this machine.')
    .requiredOption('--queue <url>', 'the Redis or Valkey server')
    .option('--concurrency <n>', 'trials at a time for each run', positiveInteger, DEFAULT_CONCURRENCY)
    .addHelpText('after', examples('evals worker --queue redis://127.0.0.1:6379'))
    .action(async (flags: { queue: string; concurrency: number }) => {
      const { serveQueue } = await import('../../execution/queue/worker.ts');
      await serveQueue({ ...flags, signal: listenForInterrupt(), notice });
    });
}
