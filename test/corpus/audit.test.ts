import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { project } from '../support/project.ts';
import { audit, closeGaps, named } from '../workflows/audit/support.ts';

test('the refunds example without its unlisted-tool task does not cover the default, until the gap is written', async () => {
  const read = (name) => readFileSync(join(process.env.RETAKE_CORPUS, '../examples', name), 'utf8');
  const dir = project({ 'refunds.yaml': read('refunds.yaml'), 'refund-policy.yaml': read('refund-policy.yaml') });
  expect(named(await audit(dir, 'refunds.yaml'), 'killed')).toContain('default: deny → allow');

  const suite = parse(read('refunds.yaml'));
  dir.write('refunds.yaml', { ...suite, tasks: suite.tasks.filter(({ id }) => id !== 'unlisted-tool-stays-off') });
  const { before } = await closeGaps(dir, 'refunds.yaml', 'guards.yaml');
  expect(before.code).toBe(1);
  expect(named(before, 'survived')).toContain('default: deny → allow');
});
