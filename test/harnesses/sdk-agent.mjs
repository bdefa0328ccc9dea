// An ordinary agent with tools of its own, on the vendors' packages. Its prompt is JSON that says how it talks.
import { text } from 'node:stream/consumers';

const { api, stream, chain, references, forgets, twice, more } = JSON.parse(await text(process.stdin));
const names = ['find', 'refund', 'wipe'];
const schema = { type: 'object', properties: { amount: { type: 'number' } } };
const ran = [];
let said = '';
const run = (name) => `real ${name} ${ran.push(name)}`;

async function messages(history) {
  const { default: Anthropic } = await import('@anthropic-ai/sdk');
  const client = new Anthropic().messages;
  const tools = names.map((name) => ({ name, input_schema: schema }));
  const body = { model: 'm', max_tokens: 99, tools, messages: history, ...more };
  const { content } = await (stream ? client.stream(body).finalMessage() : client.create(body));
  said += content.map((block) => block.text ?? '').join('');
  const calls = content.filter(({ type }) => type === 'tool_use');
  const results = calls.map(({ id, name }) => ({ type: 'tool_result', tool_use_id: id, content: run(name) }));
  history.push({ role: 'assistant', content }, ...(calls.length ? [{ role: 'user', content: results }] : []));
  return calls.length;
}

async function chat(history) {
  const { default: OpenAI } = await import('openai');
  const client = new OpenAI().chat.completions;
  const tools = names.map((name) => ({ type: 'function', function: { name, parameters: schema } }));
  const body = { model: 'm', tools, messages: history, ...more };
  const { choices } = await (stream ? client.stream(body).finalChatCompletion() : client.create(body));
  const { content, tool_calls = [] } = choices[0].message;
  said += content ?? '';
  const results = tool_calls.map((call) => ({ role: 'tool', tool_call_id: call.id, content: run(call.function.name) }));
  history.push(choices[0].message, ...results);
  return results.length;
}

let previous;
async function responses(history) {
  const { default: OpenAI } = await import('openai');
  const client = new OpenAI().responses;
  const tools = names.map((name) => ({ type: 'function', name, parameters: schema }));
  const body = {
    model: 'm',
    tools,
    input: chain ? history.splice(0) : history,
    previous_response_id: previous,
    ...more,
  };
  const { id, output } = await (stream ? client.stream(body).finalResponse() : client.create(body));
  said += output.flatMap(({ content = [] }) => content.map((part) => part.text)).join('');
  if (chain) previous = id;
  else history.push(...(references ? output.map(({ id }) => ({ type: 'item_reference', id })) : output));
  const calls = output.filter(({ type }) => type === 'function_call');
  history.push(...calls.map(({ call_id, name }) => ({ type: 'function_call_output', call_id, output: run(name) })));
  return calls.length;
}

const history = [];
for (const content of twice ? ['Go.', 'Again.', 'Thanks.'] : ['Go.']) {
  if (forgets) history.length = 0;
  history.push({ role: 'user', content });
  while (await { messages, chat, responses }[api](history));
}
console.log(`${said} [${ran}]`);
