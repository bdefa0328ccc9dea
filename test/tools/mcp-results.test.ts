import { expect, test } from 'vitest';
import { resultOf } from '../../src/tools/mcp/content.ts';
import { patientFetch } from '../../src/tools/mcp/rate-limit.ts';
import { modelServer } from '../support/model-server.ts';

test.each([
  ['Found one.', { id: 7 }, 'Found one.\n{"id":7}'],
  ['{ "b": 2, "a": 1 }', { a: 1, b: 2 }, '{ "b": 2, "a": 1 }'],
  ['Sunny', { result: 'Sunny' }, 'Sunny'],
])('a structured result beside %s is kept, and not said twice', (text, structuredContent, output) => {
  expect(resultOf({ content: [{ type: 'text', text }], structuredContent }).output).toBe(output);
});

test('a 429 is tried again, and no other failure is', async () => {
  const busy = { status: 429, headers: { 'retry-after': '0' } };
  const { url, requests } = await modelServer([busy, busy, { status: 503 }]);
  expect((await patientFetch(url, { method: 'POST', body: '{}' })).status).toBe(503);
  expect(requests).toHaveLength(3);
});
