import { expect, test } from 'vitest';
import { row, storeRun } from '../store/samples.ts';
import { project } from '../support/project.ts';

test("a criterion's score has a paired interval, though every trial passes", async () => {
  const site = project();
  const scored = (score, index) =>
    row(`t${index}`, {
      source: 'live',
      grades: [{ grader: 'judge', criterion: 'tone', verdict: 'pass', reason: '', score }],
    });
  storeRun(site.dir, Array(40).fill(1).map(scored), 'a');
  storeRun(site.dir, Array.from({ length: 40 }, (_, index) => (index % 2 ? 0.2 : 1)).map(scored), 'b');
  // -0.4 ± t(39) × 0.4 / √39
  const interval = [expect.closeTo(-0.5296, 3), expect.closeTo(-0.2704, 3)];
  const { shifts } = JSON.parse((await site.evals(['diff', 'a', 'b', '--json'])).stdout);
  expect(shifts.criteria).toEqual({ tone: { a: 1, b: 0.6, interval } });
  expect((await site.evals(['diff', 'a', 'b', '--format', 'markdown'])).stdout).toContain('-53.0 pts to -27.0 pts');
});
