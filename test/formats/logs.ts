import { existsSync } from 'node:fs';
import { project, readJsonl } from '../support/project.ts';

export const jsonl = (...records) => records.map((record) => `${JSON.stringify(record)}\n`).join('');

/** A project whose `load` imports into a new folder, and gives the rows and each one's events. */
export function importing(files = {}) {
  const made = project(files);
  let count = 0;
  async function load(args, env = {}) {
    const out = `imports/${++count}`;
    const result = await made.evals(['import', ...args, '--out', out], env);
    const read = (name) => (existsSync(made.path(out, name)) ? readJsonl(made.path(out, name)) : []);
    return {
      ...result,
      out,
      rows: read('trials.jsonl'),
      events: read('transcripts.jsonl').map(({ events }) => events),
    };
  }
  return { ...made, load };
}

// Synthetic logs of one story: the agent is asked "Hi", calls `look` once and answers "Done", for 20 + 4 tokens.

const usage = { input_tokens: 10, output_tokens: 2 };
const use = { type: 'tool_use', id: 'c', name: 'look', input: { q: 1 } };
const asks = { id: 'm1', role: 'assistant', model: 'm', content: [use], usage, stop_reason: 'tool_use' };
const result = { role: 'user', content: [{ type: 'tool_result', tool_use_id: 'c', content: 'seen' }] };
const answers = { ...asks, id: 'm2', content: [{ type: 'text', text: 'Done' }], stop_reason: 'end_turn' };
const anthropic = [{ role: 'user', content: 'Hi' }, asks, result, answers];
const claude = (fields) => anthropic.map((message) => ({ type: message.role, message, ...fields }));
export const callOf = (id, args = '{"q":1}') => ({
  role: 'assistant',
  content: null,
  tool_calls: [{ id, type: 'function', function: { name: 'look', arguments: args } }],
});
export const chat = [
  { role: 'user', content: 'Hi' },
  callOf('c'),
  { role: 'tool', tool_call_id: 'c', content: 'seen' },
  { role: 'assistant', content: 'Done' },
];
const item = (payload) => ({ type: 'response_item', payload });
const counted = (total) => ({
  type: 'event_msg',
  payload: { type: 'token_count', info: { total_token_usage: { input_tokens: total }, last_token_usage: usage } },
});
const metrics = { prompt_tokens: 10, completion_tokens: 2 };
const span = (spanId, attributes) => ({
  traceId: 't',
  spanId,
  attributes: Object.entries(attributes).map(([key, value]) => ({
    key,
    value: { [typeof value === 'number' ? 'intValue' : 'stringValue']: String(value) },
  })),
});
const llm = { 'openinference.span.kind': 'LLM', 'llm.token_count.prompt': 10, 'llm.token_count.completion': 2 };
const modelEvent = (input, message) => ({
  event: 'model',
  model: 'm',
  input,
  output: { choices: [{ message, stop_reason: 'stop' }], usage },
});
export const inspectHeader = { status: 'success', eval: { task: 'quiz', model: 'm' } };
export const inspectSample = {
  id: 7,
  epoch: 2,
  scores: { match: { value: 'C' } },
  attachments: { a: 'Hi' },
  events: [
    modelEvent([{ role: 'user', content: 'attachment://a' }], {
      tool_calls: [{ id: 'c', function: 'look', arguments: { q: 1 } }],
    }),
    { event: 'tool', id: 'c', result: 'seen' },
    modelEvent([], { content: 'Done' }),
    { event: 'span_begin', id: 's', type: 'scorer' },
    { ...modelEvent([], { content: 'GRADE: C' }), span_id: 's' },
  ],
};

export const LOGS = {
  'claude-code': claude({ sessionId: 's' }),
  'claude-stream-json': [...claude({ session_id: 's' }), { type: 'result', subtype: 'success', session_id: 's' }],
  codex: [
    { type: 'session_meta', payload: { id: 's' } },
    item({ type: 'message', role: 'user', content: [{ type: 'input_text', text: 'Hi' }] }),
    item({ type: 'function_call', call_id: 'c', name: 'look', arguments: '{"q":1}' }),
    item({ type: 'function_call_output', call_id: 'c', output: 'seen' }),
    counted(10),
    counted(10),
    item({ type: 'message', role: 'assistant', content: [{ type: 'output_text', text: 'Done' }] }),
    counted(20),
  ],
  'codex-exec-json': [
    {
      type: 'item.completed',
      item: { id: 'c', type: 'command_execution', command: 'look', aggregated_output: 'seen' },
    },
    { type: 'item.completed', item: { id: 'm', type: 'agent_message', text: 'Done' } },
    { type: 'turn.completed', usage: { input_tokens: 20, output_tokens: 4 } },
  ],
  inspect: [{ ...inspectHeader, samples: [inspectSample] }],
  atif: [
    {
      schema_version: 'ATIF-v1.7',
      steps: [
        { source: 'user', message: 'Hi' },
        {
          source: 'agent',
          metrics,
          tool_calls: [{ tool_call_id: 'c', function_name: 'look', arguments: { q: 1 } }],
          observation: { results: [{ source_call_id: 'c', content: 'seen' }] },
        },
        { source: 'agent', metrics, message: 'Done' },
      ],
    },
  ],
  otlp: [
    span('1', { ...llm, 'llm.input_messages.0.message.role': 'user', 'llm.input_messages.0.message.content': 'Hi' }),
    span('2', {
      'openinference.span.kind': 'TOOL',
      'tool.name': 'look',
      'input.value': '{"q":1}',
      'output.value': 'seen',
    }),
    span('3', { ...llm, 'llm.output_messages.0.message.content': 'Done' }),
  ].map((one) => ({ resourceSpans: [{ scopeSpans: [{ spans: [one] }] }] })),
  'tau-bench': [{ task_id: 3, trial: 0, reward: 1, traj: chat }],
  messages: [anthropic],
};
