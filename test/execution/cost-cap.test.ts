import fc from 'fast-check';
import { expect, test } from 'vitest';
import { CostCap } from '../../src/execution/spend/cost-cap.ts';

/** Amounts are whole sixteenths of a dollar, which floating point adds exactly. */
const usd = (units) => units / 16;
const step = fc.oneof(
  fc.record({
    kind: fc.constantFrom('agent', 'judge'),
    input: fc.integer({ min: 0, max: 3 }),
    longest: fc.integer({ min: 1, max: 12 }),
    wanted: fc.integer({ min: 1, max: 12 }),
  }),
  fc.record({ end: fc.nat() }),
);
const scenario = fc.record({
  cap: fc.integer({ min: 1, max: 200 }),
  before: fc.integer({ min: 0, max: 20 }),
  steps: fc.array(step, { maxLength: 60, size: 'max' }),
});

test('in any order of calls and replies, the cap holds, calls go in turn, and none waits for ever', async () => {
  const seen = { overlaps: 0, refusals: 0, limits: 0 };
  const property = fc.asyncProperty(scenario, async ({ cap: capUnits, before, steps }) => {
    const cap = new CostCap(usd(capUnits), usd(before));
    const checks = [];
    const model = { spent: before, asked: 0, answered: 0, flying: [], known: new Set(), highest: 0, isStopped: false };

    function answered(call, turn, reservation) {
      expect(turn).toBe(model.answered++);
      const left = capUnits - model.spent;
      if (!reservation) {
        // Nothing is refused while a call as dear as the dearest so far would fit.
        if (!model.isStopped) expect(left).toBeLessThan(Math.max(1, call.input + model.highest));
        model.isStopped = true;
        seen.refusals++;
        return;
      }
      expect(model.isStopped).toBe(false);
      const ceiling = call.input + call.longest;
      expect(reservation.limitUsd).toBe(ceiling > left ? usd(left) : undefined);
      if (!model.known.has(call.kind)) expect(model.flying).toEqual([]);
      model.flying.push({ ...call, reservation, most: Math.min(ceiling, left) });
      expect(model.flying.reduce((sum, { most }) => sum + most, 0)).toBeLessThanOrEqual(left);
      if (model.flying.length > 1) seen.overlaps++;
      if (ceiling > left) seen.limits++;
    }

    function end(index) {
      const [{ kind, input, longest, wanted, most, reservation }] = model.flying.splice(index, 1);
      const whole = input + Math.min(wanted, longest);
      const cost = Math.min(whole, most);
      model.spent += cost;
      model.known.add(kind);
      model.highest = Math.max(model.highest, cost - input);
      model.isStopped ||= cost < whole;
      reservation.commit(usd(cost), cost < whole);
    }

    for (const next of steps) {
      if ('kind' in next) {
        const turn = model.asked++;
        const estimate = { kind: next.kind, inputUsd: usd(next.input), ceilingUsd: usd(next.input + next.longest) };
        checks.push(cap.reserve(estimate).then((reservation) => answered(next, turn, reservation)));
      } else if (model.flying.length > 0) end(next.end % model.flying.length);
      await Promise.resolve();
    }
    for (; model.flying.length > 0; await Promise.resolve()) end(0);
    expect(model.answered).toBe(model.asked);
    await Promise.all(checks);
    expect(cap.spending.spentUsd).toBe(usd(model.spent));
    expect(model.spent).toBeLessThanOrEqual(Math.max(capUnits, before));
    expect(cap.halted !== undefined).toBe(model.isStopped);
  });
  await fc.assert(property, { seed: 14, numRuns: 300 });
  for (const count of Object.values(seen)) expect(count).toBeGreaterThan(20);
});

test('a call without a reply counts at its expected cost, and one without usage stops the run', async () => {
  const cap = new CostCap(10, 0);
  const estimate = { kind: 'agent', inputUsd: 1, ceilingUsd: 3 };
  for (const cost of [2, undefined]) (await cap.reserve(estimate)).commit(cost);
  expect([cap.spending.spentUsd, cap.halted]).toEqual([4, undefined]);
  (await cap.reserve(estimate)).commit(null);
  expect([await cap.reserve(estimate), cap.halted.message]).toEqual([undefined, expect.stringContaining('no usage')]);
});
