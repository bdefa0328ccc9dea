import { rmSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { trialKey } from '../../src/core/trial.ts';
import { SpendLog } from '../../src/store/spend-log.ts';
import { project } from '../support/project.ts';

const IDS = [1, 2, 3].map((trial) => ({ suite: 's', task: 't', variant: 'v', trial }));
const spend = (usd) => ({
  usage: { input: usd, output: 0, cache_read: 0, cache_write: 0 },
  cost_usd: usd,
  paid_usd: usd,
});
const steps = fc.array(
  fc.record({
    action: fc.constantFrom('pay', 'pay', 'pay', 'reuse', 'reuse', 'bill', 'abandon', 'finish', 'kill', 'stop'),
    trial: fc.nat(IDS.length - 1),
    usd: fc.integer({ min: 1, max: 9 }),
  }),
  { maxLength: 30, size: 'max' },
);

test('over any kills and resumes, each dollar is in a row or carried, and an unfinished trial keeps its replies', async () => {
  const { dir } = project();
  let reuses = 0;
  const property = fc.asyncProperty(steps, async (actions) => {
    rmSync(join(dir, 'ledger.jsonl'), { force: true });
    let log = new SpendLog(dir);
    let billed = 0;
    const trials = IDS.map((id) => ({
      id,
      key: trialKey(id),
      replies: [],
      reusable: [],
      attemptUsd: 0,
      hasRow: false,
    }));
    const restart = (trial) => Object.assign(trial, { attemptUsd: 0, reusable: [...trial.replies] });

    for (const [index, { action, trial: which, usd }] of [...actions, { action: 'kill', trial: 0 }].entries()) {
      const trial = trials[which];
      const { key } = trial;
      if (action === 'kill' || action === 'stop') {
        // A killed process would not call this, but it writes nothing: it only closes the file.
        log.dropOpen();
        if (action === 'stop') log.compact();
        log = new SpendLog(dir);
        await log.load(
          (name) => trials.some((one) => one.key === name && one.hasRow),
          () => true,
        );
        log.compact();
        for (const one of trials) if (!one.hasRow) restart(one);
      } else if (action === 'bill') {
        log.add({ paid: spend(usd) });
        billed += usd;
      } else if (trial.hasRow) continue;
      else if (action === 'pay') {
        const saved = { request: `r${index}`, isJudge: false, durationMs: usd, reply: { message: {} } };
        log.add({ key, paid: spend(usd), saved });
        trial.replies.push(saved);
        trial.attemptUsd += usd;
        billed += usd;
      } else if (action === 'reuse' && trial.reusable.length > 0) {
        const price = trial.reusable.shift().durationMs;
        log.add({ key, reused: spend(price) });
        trial.attemptUsd += price;
        reuses++;
      } else if (action === 'abandon') {
        log.add({ key, dropped: true });
        restart(trial);
      } else if (action === 'finish') {
        log.close(trial.id);
        Object.assign(trial, { hasRow: true, replies: [] });
      }

      const carried = trials.reduce((left, { attemptUsd }) => left - attemptUsd, billed);
      expect(log.retried).toEqual(carried === 0 ? undefined : spend(carried));
      for (const one of trials) expect(log.repliesOf(one.key)).toEqual(one.replies);
    }
  });
  await fc.assert(property, { seed: 14, numRuns: 80 });
  expect(reuses).toBeGreaterThan(5);
});
