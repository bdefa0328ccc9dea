import { isRecord, type JsonObject } from '../base/json/json.ts';
import type { ImportedTrial } from '../core/importer.ts';
import { idOf } from './content.ts';
import { Conversation } from './conversation.ts';

/**
 * For a file with a trial on each line. A record of an unknown shape that lists objects may be one, so it stays as a
 * trial that no check can pass, rather than dropping out of the count.
 */
export function* unreadTrial(record: JsonObject): Generator<ImportedTrial> {
  if (!listsObjects(record)) return;
  const conversation = new Conversation('agent');
  conversation.gap('a conversation of no known shape');
  conversation.totals.modelCalls = null;
  yield { ...conversation.finish(), task: idOf(record.task_id ?? record.id) };
}

function listsObjects(value: unknown): boolean {
  return Array.isArray(value) ? value.some(isRecord) : isRecord(value) && Object.values(value).some(listsObjects);
}
