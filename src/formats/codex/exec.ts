import type { JsonObject } from '../../base/json/json.ts';
import type { ImportedTrial, Importer, Log, LogRecord } from '../../core/importer.ts';
import { objectOf, textOf } from '../../providers/fields.ts';
import { contentText } from '../content.ts';
import { Conversation } from '../conversation.ts';
import { codexFailure, codexUsage } from './common.ts';

const EVENT = /^(thread|turn|item)\.(started|updated|completed|failed)$/;
const CALLS = ['command_execution', 'file_change', 'mcp_tool_call', 'web_search', 'collab_tool_call'];

const OTHER_ITEMS = ['agent_message', 'reasoning', 'error', 'todo_list'];

const isKnown = ({ type }: JsonObject) => EVENT.test(textOf(type)) || type === 'error';

/** What `codex exec --json` prints. It names no model or prompt, and does not say where one reply ends. */
export const codexExec: Importer = {
  recognises: ({ head }) => head.some(({ type }) => EVENT.test(textOf(type))),

  async *read(log) {
    const records: LogRecord[] = [];
    let thread: unknown;
    for await (const record of log.records({ keepPlace: true })) {
      const { type, thread_id } = record.value;
      if (type === 'thread.started') {
        if (thread !== undefined && thread !== thread_id) yield readThread(records.splice(0), log);
        thread = thread_id;
      }
      if (!isKnown(record.value)) log.unknownType(type, record.line);
      records.push(record);
    }
    if (records.some(({ value }) => isKnown(value))) yield readThread(records, log);
  },
};

function readThread(records: readonly LogRecord[], log: Log): ImportedTrial {
  const conversation = new Conversation('codex');
  Object.assign(conversation.totals, { modelCalls: null, usage: null, costUsd: null, mayLackBlockedCalls: true });
  function leaveOut(type: unknown, line: number | undefined): void {
    log.unknownType(type, line);
    conversation.gap();
  }
  let reasoning: string | undefined;
  function reply(text: string, calls: { id: string; name: string; args: JsonObject }[]) {
    const message = { role: 'assistant', text, reasoning, calls } as const;
    reasoning = undefined;
    return conversation.reply({ message })[0];
  }
  for (const { value, line } of records) {
    const item = objectOf(value.item);
    const { id, type, status, exit_code, aggregated_output, result, error, ...rest } = item;
    const args = type === 'mcp_tool_call' ? objectOf(rest.arguments) : rest;
    const isDone = value.type === 'item.completed';
    // A subagent's own calls are not printed.
    if (type === 'collab_tool_call') conversation.totals.mayLackCalls = true;
    if (!isKnown(value)) leaveOut(value.type, line);
    else if (value.type === 'turn.started') conversation.ending = { stop: null };
    else if (value.type === 'turn.failed') conversation.ending = codexFailure(value.error);
    else if (value.type === 'error') conversation.warn(textOf(value.message));
    else if (value.type === 'turn.completed') {
      conversation.ending = { stop: 'success' };
      // The count is cumulative over the thread.
      conversation.totals.usage = codexUsage(value.usage);
    } else if (CALLS.includes(textOf(type))) {
      const call =
        conversation.waiting(({ callId }) => callId === id) ??
        reply('', [
          { id: textOf(id) || 'item', name: (type === 'mcp_tool_call' && textOf(item.tool)) || textOf(type), args },
        ]);
      if (!call || !isDone) continue;
      const output = contentText(aggregated_output ?? objectOf(error).message ?? objectOf(result).content);
      call.args = args;
      conversation.result(call, {
        status: status === 'declined' ? 'denied' : status === 'failed' || exit_code ? 'failed' : 'ok',
        output,
      });
    } else if (value.item && !OTHER_ITEMS.includes(textOf(type))) leaveOut(type, line);
    else if (!isDone) continue;
    else if (type === 'agent_message') reply(textOf(item.text), []);
    else if (type === 'reasoning') reasoning = [reasoning, textOf(item.text)].filter(Boolean).join('\n\n');
    else if (type === 'error') conversation.warn(textOf(item.message));
  }
  return conversation.finish();
}
