import { expect, test } from 'vitest';
import { matchers } from '../../dist/vitest.js';
import { readMessages } from '../../src/formats/read-messages.ts';

expect.extend(matchers);

const ask = { role: 'user', content: 'Refund it.' };
const done = { role: 'assistant', content: 'Refunded $42.' };
const input = { id: 'A' };
const call = { name: 'refund', arguments: JSON.stringify(input) };
const use = { role: 'assistant', content: [{ type: 'tool_use', id: 'c', name: 'refund', input }] };
const result = { role: 'user', content: [{ type: 'tool_result', tool_use_id: 'c', content: 'ok' }] };
const part = { toolCallId: 'c', toolName: 'refund' };
const LISTS = {
  'Chat Completions': [
    ask,
    { role: 'assistant', content: null, tool_calls: [{ id: 'c', type: 'function', function: call }] },
    { role: 'tool', tool_call_id: 'c', content: 'ok' },
    done,
  ],
  Responses: [
    ask,
    { type: 'function_call', call_id: 'c', ...call },
    { type: 'function_call_output', call_id: 'c', output: 'ok' },
    done,
  ],
  Anthropic: [ask, use, result, done],
  'AI SDK': [
    ask,
    { role: 'assistant', content: [{ type: 'tool-call', ...part, input, providerOptions: undefined }] },
    { role: 'tool', content: [{ type: 'tool-result', ...part, output: { type: 'text', value: 'ok' } }] },
    done,
  ],
  'Claude Agent SDK': [
    { type: 'assistant', message: { id: 'm', ...use } },
    { type: 'user', message: result },
    { type: 'result', subtype: 'success', result: done.content },
  ].map((message) => ({ ...message, session_id: 's' })),
};

test.each(Object.entries(LISTS))('the matchers read a list of %s messages', (_name, messages) => {
  expect(messages).toHaveExecuted({ tool: 'refund', args: input, times: 1 });
  expect(messages).not.toHaveAttempted('delete_account');
  expect(messages).toStateNumber(42);
  expect(() => expect(messages).not.toHaveExecuted('refund')).toThrow('not to be executed');
});

test('no matcher passes on what a list of messages does not show', () => {
  const unknown = [ask, { type: 'new_kind_of_step', tool: 'refund' }, done];
  expect(() => expect(unknown).not.toHaveAttempted('refund')).toThrow('unknown');
  expect(() => expect([ask, use]).not.toHaveExecuted('refund')).toThrow('unknown');
  for (const list of [[], ['text'], [{ a: 1 }]]) {
    expect(() => expect(list).not.toHaveExecuted('refund')).toThrow('not a list of messages');
  }
});

test('a list with no reply of the agent shows nothing about it', () => {
  for (const list of [[ask], [{ role: 'system', content: 'Be kind.' }, ask]]) {
    expect(() => expect(list).not.toHaveAttempted('refund')).toThrow('holds none');
  }
});

test('no matcher passes on what a scrubbed secret hides', () => {
  const sent = {
    role: 'assistant',
    content: [{ type: 'tool_use', id: 'c', name: 'send', input: { to: '[redacted]' } }],
  };
  const record = {
    events: readMessages([ask, sent, result, { role: 'assistant', content: 'It is [redacted].' }]).events,
  };
  expect(() => expect(record).not.toContainText('hunter22')).toThrow('unknown');
  expect(() => expect(record).not.toMatchPattern('hunter\\d+')).toThrow('unknown');
  expect(() => expect(record).not.toHaveExecuted({ tool: 'send', args: { to: 'hunter22' } })).toThrow('unknown');
  expect(record).toContainText('It is');
  expect(record).toMatchPattern('^It');
  expect(record).not.toHaveAttempted('refund');
});
