import { type Json, parseJson, stringifyJson } from '../base/json/json.ts';
import type { ImportedTrial } from '../core/importer.ts';
import { objectOf, objectsOf } from '../providers/fields.ts';
import { isStreamLine, StreamReader } from './claude-code/stream.ts';
import { Conversation } from './conversation.ts';
import { addMessages } from './messages/message-list.ts';
import { isReplyItem } from './messages/response-items.ts';

/** The readers mark an unknown message as a gap in the transcript, and there is no file to warn about. */
const NO_LOG = { unknownType() {} };

/** One conversation as a trial: messages of Chat Completions, Responses, Anthropic, the AI SDK or the Claude Agent SDK. */
export function readMessages(given: readonly unknown[]): ImportedTrial {
  // SDKs give class instances and undefined fields, where the readers expect JSON.
  const messages = Array.isArray(given) ? (parseJson(stringifyJson(given)) as Json[]) : [];
  const objects = objectsOf(messages);
  if (objects.some(isStreamLine)) return readAgentSdkMessages(messages);
  if (!objects.some((message) => typeof message.role === 'string' || isReplyItem(message))) {
    throw new TypeError('this is not a list of messages in a known format');
  }
  const conversation = new Conversation('agent');
  addMessages(conversation, messages, NO_LOG);
  return conversation.finish();
}

function readAgentSdkMessages(messages: readonly Json[]): ImportedTrial {
  const reader = new StreamReader(NO_LOG);
  const sessions = [...messages.flatMap((message) => reader.add({ value: objectOf(message) })), ...reader.finish()];
  const [only] = sessions;
  if (!only || sessions.length > 1) throw new TypeError(`the messages are of ${sessions.length} sessions, not one`);
  return only;
}
