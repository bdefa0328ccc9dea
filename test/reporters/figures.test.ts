import { expect, test } from 'vitest';
import { formatPoints } from '../../src/reporters/score-figures.ts';

test('a difference that rounds to nothing has no sign', () => {
  expect([-0.025, -1e-17, 0, 0.0004, 0.025].map(formatPoints)).toEqual([
    '-2.5 pts',
    '0.0 pts',
    '0.0 pts',
    '0.0 pts',
    '+2.5 pts',
  ]);
});
