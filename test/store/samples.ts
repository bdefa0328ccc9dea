import { createSummariser } from '../../src/analysis/summary/summary.ts';
import { createRedactor } from '../../src/core/secrets/redact.ts';
import { createRun } from '../../src/store/writer.ts';

export const plan = (planned_trials) => ({
  mode: 'replay',
  retake: '0.1.0',
  planned_trials,
  selection: [],
  suites: [],
});

export const row = (task, changes = {}) => ({
  ...{ suite: 'shop', task, variant: 'stub', trial: 1, status: 'passed', stop: 'success', answer: 'Done.' },
  ...{ model_calls: 1, tool_calls: [], usage: { input: 10, output: 2, cache_read: 0, cache_write: 0 }, cost_usd: 0 },
  grades: [{ grader: 'contains', verdict: 'pass', reason: 'found "Done"' }],
  ...{ model: 'stub', duration_ms: 0, source: 'stub' },
  ...changes,
});

export const failed = (task, changes = {}) =>
  row(task, { status: 'failed', grades: [{ grader: 'equals', verdict: 'fail', reason: 'expected 8' }], ...changes });

export const errored = (task, error = {}, changes = {}) =>
  row(task, { status: 'error', grades: [], error: { kind: 'provider', message: 'HTTP 503', ...error }, ...changes });

export const record = (trialRow, text = `About ${trialRow.task}`) => ({
  row: trialRow,
  events: [{ type: 'user_message', atMs: 0, text }],
  startedAt: 0,
});

export const startRun = (cwd, trials, out?) =>
  createRun({ cwd, out, manifest: plan(trials), redactor: createRedactor([]) });

export function storeRun(cwd, rows, out = 'run') {
  const writer = startRun(cwd, rows.length, out);
  for (const [order, trialRow] of rows.entries()) writer.add(record(trialRow), order);
  writer.finish();
  return writer;
}

export function summaryOf(rows, manifest = {}) {
  const summariser = createSummariser();
  for (const trialRow of rows) summariser.add(trialRow);
  return summariser.summary({ ...plan(rows.length), complete: true, ...manifest });
}

export async function collect(items) {
  const all = [];
  for await (const item of items) all.push(item);
  return all;
}
