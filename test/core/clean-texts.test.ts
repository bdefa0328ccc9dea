import { expect, test } from 'vitest';
import { createRedactor } from '../../src/core/secrets/redact.ts';

const TOKEN = 'q7w8e9r0t1y2u3i4o5p6';

test('a text that was clean is scrubbed once it is known to hold a session token', () => {
  const redactor = createRedactor([]);
  const said = { text: `I will use ${TOKEN}` };
  expect(redactor.value(said)).toEqual(said);
  redactor.forModel({ text: `access_token=${TOKEN}` });
  expect(redactor.value(said)).toEqual({ text: 'I will use [redacted]' });
});

test('a text that is clean in one field is still scrubbed in another', () => {
  const redactor = createRedactor([]);
  expect(redactor.value({ order: TOKEN, api_key: TOKEN })).toEqual({ order: TOKEN, api_key: '[redacted]' });
});
