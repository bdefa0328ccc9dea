import { expect, test } from 'vitest';
import { importing } from './logs.ts';

function otlp(...parts) {
  const output = [{ parts: [...parts, { type: 'text', content: 'Done' }] }];
  const attributes = [
    { key: 'gen_ai.operation.name', value: { stringValue: 'chat' } },
    { key: 'gen_ai.output.messages', value: { stringValue: JSON.stringify(output) } },
  ];
  return { resourceSpans: [{ scopeSpans: [{ spans: [{ traceId: 't', spanId: 's', attributes }] }] }] };
}
const inspect = (sample) => ({ status: 'success', eval: { task: 't' }, samples: [{ id: 1, epoch: 1, ...sample }] });

test('calls that the vendor ran are read from spans and from Inspect', async () => {
  const use = { type: 'tool_use', tool_type: 'web_search', id: 's', name: 'search', arguments: '{}', result: 'found' };
  const message = { role: 'assistant', content: [use, { type: 'text', text: 'Done' }] };
  const logs = [
    otlp(
      { type: 'server_tool_call', id: 's', server_tool_call: { type: 'web_search' } },
      { type: 'server_tool_call_response', id: 's', server_tool_call_response: 'found' },
    ),
    otlp(
      { type: 'tool_call', id: 's', name: 'web_search', builtin: true },
      { type: 'tool_call_response', id: 's', result: 'found' },
    ),
    inspect({ events: [{ event: 'model', input: [], output: { choices: [{ message }] } }] }),
    inspect({ messages: [{ role: 'user', content: 'Hi' }, message] }),
  ];
  const files = Object.fromEntries(logs.map((log, index) => [`logs/${index}.json`, JSON.stringify(log)]));
  const { events, output } = await importing(files).load(['logs']);
  const calls = events.map((trial) => trial.filter(({ type }) => type === 'tool_call'));
  const search = { name: 'web_search', server: 'web_search', status: 'ok', output: 'found' };
  expect(calls, output).toMatchObject(logs.map(() => [search]));
});
