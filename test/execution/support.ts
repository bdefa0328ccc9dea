import { existsSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { modelServer } from '../support/model-server.ts';
import { project } from '../support/project.ts';

/** With `USAGE`, each call costs one cent. */
export const PRICED = { id: 'openai-chat/mock', price: { input: 0, output: 10 } };
export const USAGE = { input: 10, output: 1000 };
export const CENT = 0.01;

export const seeded = (seed) => () => {
  seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
  return seed / 2 ** 32;
};

export const taskOf = ({ body }) => Number(/task (\d+)/.exec(JSON.stringify(body))?.[1]);
export const isJudge = ({ body }) => body.model === 'judge';
export const JUDGE = { ...PRICED, id: 'openai-chat/judge' };

/** Two calls a trial. Every seventh task is answered wrongly. */
export function healthy(request) {
  if (isJudge(request)) {
    const text = JSON.stringify(request.body);
    const isFirstWarm = text.split('</transcript_first>')[0].includes('Be warm');
    const verdict = text.includes('transcript_first') ? (isFirstWarm ? 'first' : 'second') : 'pass';
    return { say: JSON.stringify({ reason: 'because', verdict }), usage: USAGE };
  }
  if (request.turn === 1) return { calls: [{ name: 'look' }], usage: USAGE };
  return { say: taskOf(request) % 7 === 6 ? 'wrong' : 'right', usage: USAGE };
}

export const suiteOf = (count, { agent, expect = [{ contains: 'right' }], ...head } = {}) => ({
  name: 's',
  agent: { model: PRICED, tools: { look: { returns: 'seen' } }, ...agent },
  ...head,
  tasks: [
    { id: 't{{n}}', prompt: 'Do task {{n}}.', expect, dataset: Array.from({ length: count }, (_, n) => ({ n })) },
  ],
});

/** A suite whose second variant is judged against the first. */
export const pairwise = (count) =>
  suiteOf(count, {
    judge: JUDGE,
    variants: { old: { system: 'Be terse' }, new: { system: 'Be warm' } },
    expect: [{ contains: 'right' }, { judge: { question: 'Kinder?', versus: 'old' } }],
  });

export async function site(suite, handler = healthy, files = {}) {
  const server = await modelServer(handler);
  const made = project({ 'evals/s.yaml': suite, ...files }, server.env);
  const json = async (...args) => {
    const { stdout, code, stderr } = await made.evals([...args, '--json']);
    return { ...JSON.parse(stdout), code, stderr };
  };
  return { ...made, server, json, rows: (run) => rowsIn(made.path(run)) };
}

/** The whole rows of a run that may have been cut short. */
export function rowsIn(dir) {
  const file = `${dir}/trials.jsonl`;
  const lines = existsSync(file) ? readFileSync(file, 'utf8').split('\n').slice(0, -1) : [];
  return lines.map((line) => JSON.parse(line));
}

export const timeless = (rows) => rows.map(({ duration_ms, recording, judge_recording, ...row }) => row);

export async function until(isDone) {
  for (const deadline = Date.now() + 40_000; !isDone(); await sleep(2)) {
    if (Date.now() > deadline) throw new Error(`still waiting for ${isDone}`);
  }
}
