import { once } from 'node:events';
import { type Command, InvalidArgumentError } from 'commander';
import { plural } from '../../base/text.ts';
import { plainLine } from '../../reporters/style.ts';
import { examples } from '../arguments.ts';
import { warn } from '../complaints.ts';
import { listenForInterrupt } from '../interrupt.ts';
import { say } from '../terminal.ts';

interface ViewOptions {
  port?: number;
  out?: string;
}

export function define(program: Command): void {
  program
    .command('view')
    .description('browse runs, transcripts and the review queue in a web page')
    .argument('[runs...]', 'run folders, ids under reports/, or latest; two open side by side')
    .option('--port <n>', 'the port on 127.0.0.1; 0 takes any free one (default: 4747 if free)', portNumber)
    .option('--out <file>', 'write the runs (default: latest) as one HTML file, and serve nothing')
    .addHelpText(
      'after',
      examples('evals view', 'evals view reports/old latest', 'evals view latest --out report.html'),
    )
    .action((runs: string[], { port, out }: ViewOptions) => (out === undefined ? serve(runs, port) : save(runs, out)));
}

function portNumber(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65535) throw new InvalidArgumentError('It must be from 0 to 65535.');
  return Number(text);
}

async function serve(runs: string[], port: number | undefined): Promise<void> {
  const { startViewer } = await import('../../viewer/server.ts');
  const viewer = await startViewer({ cwd: process.cwd(), env: process.env, runs, port });
  const interrupt = listenForInterrupt();
  say(`Open ${viewer.url}\nCtrl-C stops the viewer.`);
  await once(interrupt, 'abort');
  viewer.close();
}

async function save(runs: string[], out: string): Promise<void> {
  const { exportPage } = await import('../../viewer/export.ts');
  const saved = await exportPage({ cwd: process.cwd(), runs: runs.length > 0 ? runs : ['latest'], out });
  warn(saved.warnings, plainLine);
  say(`Wrote ${plainLine(out)}: ${plural(saved.runs, 'run')}, ${plural(saved.trials, 'trial')}.`);
}
