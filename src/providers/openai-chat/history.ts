import type { JsonObject } from '../../base/json/json.ts';
import { objectOf, objectsOf, textOf } from '../fields.ts';
import { type HistoryFormat, mergeResults, renderItems } from '../history.ts';
import { chatWire, renderAssistant } from './client.ts';

export const chatHistory: HistoryFormat = {
  field: 'messages',
  isReply: ({ role }) => role === 'assistant',
  joinsItems: false,
  replyItems: ({ message }) => [renderAssistant(message)],
  withResults: (following, results, calls) =>
    mergeResults(following, renderItems(chatWire, 'messages', results), calls, (item) => item.tool_call_id),
  withOnlyCalls(content, calls, kept) {
    const { tool_calls, ...message } = objectOf(content);
    const left = objectsOf(tool_calls).filter((_, index) => kept.some((call) => call === calls[index]));
    return left.length > 0 ? { ...message, tool_calls: left } : message;
  },
  unhideable({ tools, functions, n }) {
    const named = (why: string) => (tool: JsonObject) => ({ name: textOf(tool.name), why });
    const ofType = (type: string) => objectsOf(tools).flatMap((tool) => objectsOf([tool[type] ?? null]));
    return [
      ...objectsOf(functions).map(named('it is offered under `functions`, not `tools`')),
      ...ofType('custom').map(named('it is not a function tool')),
      ...(Number(n) > 1 ? ofType('function').map(named('the request asks for several choices')) : []),
    ];
  },
};
