import type { JsonObject } from '../../base/json/json.ts';
import { objectsOf, textOf } from '../fields.ts';
import { type HistoryFormat, mergeResults, renderItems } from '../history.ts';
import { responsesWire } from './client.ts';
import { fullName, isResult, offeredTools, servedResponses } from './server.ts';

const CLIENT_ITEMS = ['item_reference', 'additional_tools', 'mcp_approval_response', 'compaction'];

/** Reasoning that is only an id, which the vendor can look up only if it stored the response. */
const isBareReasoning = ({ type, encrypted_content, content }: JsonObject) =>
  type === 'reasoning' && !encrypted_content && objectsOf(content).length === 0;

export const responsesHistory: HistoryFormat = {
  field: 'input',
  isReply: (item) =>
    item.role ? item.role === 'assistant' : !isResult(item) && !CLIENT_ITEMS.includes(textOf(item.type)),
  joinsItems: true,
  replyItems(reply, request) {
    const items = objectsOf(servedResponses.renderReply(reply, request).output);
    if (request.store !== false || !items.some(isBareReasoning)) return items;
    // An item that keeps its id is refused without the reasoning that led to it.
    return items.filter((item) => !isBareReasoning(item)).map(({ id, ...item }) => item);
  },
  withResults: (following, results, calls) =>
    mergeResults(
      following,
      renderItems(responsesWire, 'input', results),
      calls,
      (item) => isResult(item) && textOf(item.call_id),
    ),
  withOnlyCalls(content, calls, kept) {
    const isDropped = ({ call_id }: JsonObject) => calls.some((call) => call.id === call_id && !kept.includes(call));
    return objectsOf(content).filter((item) => !isDropped(item));
  },
  unhideable: (request) =>
    offeredTools(request).flatMap((tool) => {
      const name = fullName(tool);
      if (request.conversation) return { name, why: 'the vendor keeps the history, under `conversation`' };
      return tool.type === 'function' ? [] : { name, why: 'it is not a function tool' };
    }),
};
