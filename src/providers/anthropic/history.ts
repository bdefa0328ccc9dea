import type { JsonObject } from '../../base/json/json.ts';
import { objectsOf } from '../fields.ts';
import { type HistoryFormat, mergeResults, renderItems } from '../history.ts';
import { anthropicWire } from './client.ts';

const blocksOf = ({ content }: JsonObject) =>
  typeof content === 'string' ? [{ type: 'text', text: content }] : objectsOf(content);

export const anthropicHistory: HistoryFormat = {
  field: 'messages',
  isReply: ({ role }) => role === 'assistant',
  joinsItems: false,
  replyItems: ({ message }) => renderItems(anthropicWire, 'messages', [message]),
  // All the results of one reply must open the next user message.
  withResults(following, results, calls) {
    const [next, ...later] = following;
    const isUsers = next?.role === 'user';
    const added = renderItems(anthropicWire, 'messages', results).flatMap(blocksOf);
    const content = mergeResults(isUsers ? blocksOf(next) : [], added, calls, (block) => block.tool_use_id);
    return [{ role: 'user', content }, ...(isUsers ? later : following)];
  },
  withOnlyCalls(content, calls, kept) {
    const blocks = objectsOf(content);
    const uses = blocks.filter(({ type }) => type === 'tool_use');
    const dropped = uses.filter((_, index) => !kept.some((call) => call === calls[index]));
    return blocks.filter((block) => !dropped.includes(block));
  },
  unhideable: () => [],
};
