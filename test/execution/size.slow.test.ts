import { statSync } from 'node:fs';
import { expect, test } from 'vitest';
import { project } from '../support/project.ts';

test('6,000 trials of 100 kB each run, resume, report and diff in a heap of 256 MB', { timeout: 300_000 }, async () => {
  const task = { id: 't', prompt: 'Go.', script: [{ say: 'word '.repeat(20_000) }], expect: [{ stop: 'success' }] };
  const { evals, path } = project({ 'evals/s.yaml': { tasks: [task] } }, { NODE_OPTIONS: '--max-old-space-size=256' });
  for (const args of [
    ['run', '--trials', '6000', '--out', 'r'],
    ['run', '--resume', 'r'],
    ['show', 'r', '--report', 'junit.xml'],
    ['diff', 'r', 'r'],
  ]) {
    const { code, stderr } = await evals(args);
    expect(code, `${args}: ${stderr}`).toBe(0);
  }
  expect(statSync(path('r/trials.jsonl')).size).toBeGreaterThan(600e6);
});
