import type { Json, JsonObject } from '../../base/json/json.ts';
import type { ImportedTrial, Importer, Log, LogRecord } from '../../core/importer.ts';
import { listOf, objectOf, objectsOf, textOf } from '../../providers/fields.ts';
import { contentText, idOf, readTools } from '../content.ts';
import { Conversation } from '../conversation.ts';
import { brokenTrial } from '../log.ts';
import { rewardGrades } from '../reward.ts';
import { unreadTrial } from '../unread-trial.ts';
import { addMessages } from './message-list.ts';
import { isReplyItem } from './response-items.ts';

const isMessage = (record: JsonObject) =>
  typeof record.role === 'string' && ('content' in record || 'tool_calls' in record || 'parts' in record);
const messagesOf = (record: JsonObject) =>
  [record.messages, record.input, record.conversation].find((list): list is Json[] => objectsOf(list).some(isMessage));

/** OpenAI, Anthropic and AI SDK messages: a list, a request body, one of these a line, or one message a line. */
export const messages: Importer = {
  recognises: ({ head }) => head.some((record) => messagesOf(record) || isMessage(record)),

  async *read(log) {
    const loose: JsonObject[] = [];
    let hasMessageLine = false;
    let hasTrialLine = false;
    let broken: LogRecord | undefined;
    for await (const record of log.records({ keepPlace: true })) {
      const { value, line } = record;
      if (record.damage) broken ??= record;
      hasTrialLine ||= Boolean(messagesOf(value));
      if (broken && hasTrialLine) throw brokenTrial(log, broken);
      if (messagesOf(value)) yield readConversation(value, log, line);
      else if (isMessage(value) || isReplyItem(value) || 'call_id' in value) {
        hasMessageLine = true;
        loose.push(value);
      } else {
        log.unknownType(value.type, line);
        if (!hasMessageLine) yield* unreadTrial(value);
        // Where each line is a message, this leaves a gap among them.
        loose.push({ type: textOf(value.role ?? value.type) || null });
      }
    }
    if (hasMessageLine) yield readConversation({ messages: loose }, log, undefined);
  },
};

function readConversation(record: JsonObject, log: Log, line: number | undefined): ImportedTrial {
  const conversation = new Conversation('agent');
  conversation.model = textOf(record.model) || null;
  conversation.tools = readTools(record.tools ?? record.functions);
  conversation.instruct(contentText(record.system ?? record.instructions));
  addMessages(conversation, [...listOf(messagesOf(record)), ...replyBeside(record)], log, line);
  const label = (name: string) => record[name] ?? objectOf(record.metadata)[name];
  if (label('incomplete') === true) conversation.gap();
  const { events, startedAt } = conversation.finish();
  return {
    events,
    startedAt,
    suite: idOf(label('suite')),
    task: idOf(label('task_id')) ?? idOf(label('id')),
    variant: idOf(label('variant')),
    grades: rewardGrades(label('reward'), log, line),
  };
}

/** A log of requests may keep the last reply beside the messages. What it gives is read as any message is. */
function replyBeside(record: JsonObject): Json[] {
  const response = record.choices ? record : (record.response ?? record.output);
  if (typeof response !== 'object' || response === null) return [];
  const { choices, output, messages } = objectOf(response);
  return [objectsOf(choices)[0]?.message ?? output ?? messages ?? response].flat();
}
