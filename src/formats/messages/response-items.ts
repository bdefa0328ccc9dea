import type { JsonObject } from '../../base/json/json.ts';
import { isServerItem } from '../../core/model/server-calls.ts';
import { objectsOf, textOf } from '../../providers/fields.ts';
import { responsesWire } from '../../providers/openai-responses/client.ts';
import { fromWire } from '../content.ts';
import type { Conversation, Reply, When } from '../conversation.ts';
import { unreadParts } from '../unread.ts';

const isCall = (item: JsonObject) => textOf(item.type).endsWith('_call');

/** Whether this is an item of the Responses API that the model wrote. Those in a row make one reply. */
export function isReplyItem(item: JsonObject): boolean {
  if (item.type !== 'message') return item.type === 'reasoning' || isCall(item) || isServerItem(item);
  return (
    item.role === 'assistant' &&
    !('stop_reason' in item) &&
    objectsOf(item.content).some(({ type }) => type === 'output_text' || type === 'refusal')
  );
}

export function responseReply(items: readonly JsonObject[], turn: number): Reply {
  const reply = fromWire(responsesWire.readReply({ output: items.map(asFunctionCall) }, turn));
  reply.unread = items.flatMap(({ type, content }) => (type === 'message' ? unreadParts(content) : []));
  return reply;
}

/** Adds the reply that `items` make. */
export function addResponse(
  conversation: Conversation,
  items: readonly JsonObject[],
  known?: Partial<Reply>,
  when?: When,
): void {
  conversation.reply(Object.assign(responseReply(items, conversation.turns + 1), known), when);
}

/** Our calls take an object, so the free text of a custom tool becomes `{ input }`. */
function asFunctionCall(item: JsonObject): JsonObject {
  if (!isCall(item) || item.type === 'function_call' || isServerItem(item)) return item;
  return {
    type: 'function_call',
    call_id: item.call_id ?? item.id ?? null,
    name: item.name ?? textOf(item.type).replace(/_call$/, ''),
    arguments: item.arguments ?? item.action ?? (item.input === undefined ? {} : { input: item.input }),
  };
}
