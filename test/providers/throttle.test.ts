import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Throttle } from '../../src/providers/throttle.ts';

/** The rules in the plainest form: requests are numbers, and a pause is the refusals that still hold. */
class Model {
  window = Number.POSITIVE_INFINITY;
  nowMs = 0;
  waiting = [];
  inFlight = [];
  refusals = [];

  finish(request, outcome) {
    const active = this.inFlight.length;
    this.inFlight = this.inFlight.filter((other) => other !== request);
    if (outcome === 'answered') {
      if (active + 1 >= this.window) this.window += 1 / this.window;
      if (this.refusals.every((refusal) => refusal.request < request)) this.refusals = [];
    } else if (outcome) {
      this.window = Math.max(1, Math.min(this.window, active) - 1);
      if (outcome.retryAfterMs > 0) this.refusals.push({ request, untilMs: this.nowMs + outcome.retryAfterMs });
    }
  }

  admit() {
    if (this.refusals.every(({ untilMs }) => untilMs <= this.nowMs)) this.refusals = [];
    while (this.refusals.length === 0 && this.waiting.length > 0 && this.inFlight.length < Math.floor(this.window)) {
      this.inFlight.push(this.waiting.shift());
    }
  }
}

const outcome = fc.constantFrom(
  'answered',
  'answered',
  undefined,
  ...[0, 10, 50].map((retryAfterMs) => ({ retryAfterMs })),
);
const action = fc.oneof(
  fc.constant({ ask: true }),
  fc.record({ finish: fc.nat(), outcome }),
  { arbitrary: fc.record({ waitMs: fc.integer({ min: 1, max: 60 }) }), weight: 1 },
  fc.constant({ ask: true }),
);

test('the throttle admits the requests that its rules allow, in order, and strands none', async () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'] });
  onTestFinished(() => void vi.useRealTimers());
  let heldBack = 0;
  const property = fc.asyncProperty(fc.array(action, { maxLength: 80, size: 'max' }), async (actions) => {
    const [throttle, model, releases] = [new Throttle(), new Model(), new Map()];
    let asked = 0;
    async function apply(step) {
      if (step.ask) {
        const request = ++asked;
        model.waiting.push(request);
        void Promise.resolve(throttle.enter()).then((release) => releases.set(request, release));
      } else if (step.waitMs) {
        model.nowMs += step.waitMs;
        vi.advanceTimersByTime(step.waitMs);
      } else if (model.inFlight.length > 0) {
        const request = model.inFlight[step.finish % model.inFlight.length];
        model.finish(request, step.outcome);
        releases.get(request)(step.outcome);
        releases.delete(request);
      }
      model.admit();
      await Promise.resolve();
      expect([...releases.keys()]).toEqual(model.inFlight);
      heldBack += model.waiting.length;
    }
    for (const step of actions) await apply(step);
    await apply({ waitMs: 50 });
    while (releases.size > 0) await apply({ finish: 0, outcome: 'answered' });
    expect(model.waiting).toEqual([]);
    throttle.close();
  });
  await fc.assert(property, { seed: 14, numRuns: 200 });
  expect(heldBack).toBeGreaterThan(0);
});
