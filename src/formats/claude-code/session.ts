import { existsSync, readdirSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { JsonObject } from '../../base/json/json.ts';
import type { Importer, Log } from '../../core/importer.ts';
import { countOf, objectOf, textOf } from '../../providers/fields.ts';
import { essentials, joinThreads, splitThreads } from './thread.ts';

const READ = ['user', 'assistant', 'system', 'attachment', 'cost-state'];
/** Claude Code's bookkeeping records, which are no part of the conversation. */
const BOOKKEEPING =
  /^(summary|progress|mode|tag|atis-latch|call-started|tools-used|last-prompt|pr-link|(ai|custom)-title|permission-mode|queue-operation|(api-request|file-history|agent|worktree|attribution)(-.+)?)$/;

/** A session file of Claude Code, with the files of its subagents. */
export const claudeSession: Importer = {
  recognises: ({ head }) =>
    head.some(
      (line) =>
        typeof line.type === 'string' &&
        // A resumed session may open with any number of snapshots.
        ('parentUuid' in line ||
          line.type === 'file-history-snapshot' ||
          'leafUuid' in line ||
          ('sessionId' in line && 'message' in line)),
    ),

  parts: subagentFiles,

  async *read(log) {
    // A resumed session may write earlier lines again, and a subagent's file may begin with its parent's.
    const reading: Reading = { seen: new Set(), hasGap: false };
    const lines = await linesOf(log, reading);
    // A subagent's file, given alone, is a conversation of its own.
    const hasMain = lines.some((line) => line.message && !line.isSidechain);
    const keys = new Map<unknown, string>();
    function keyOf({ isSidechain, agentId, uuid, parentUuid }: JsonObject): string {
      if (!hasMain || !isSidechain) return '';
      // Subagents that are logged within their parent's file are told apart only by their chains of lines.
      const key = textOf(agentId) || keys.get(parentUuid) || textOf(uuid) || 'subagent';
      keys.set(uuid, key);
      return key;
    }
    const parts: JsonObject[][] = [];
    for (const path of subagentFiles(log)) {
      const agentId = basename(path, '.jsonl').replace(/^agent-/, '');
      parts.push(
        (await linesOf(await log.open(path), reading)).map((line) => ({ agentId, ...line, isSidechain: true })),
      );
    }
    const { main, subagents } = splitThreads([...lines, ...parts.flat()], keyOf);
    if (main.conversation.isEmpty) return;
    for (const id of [main, ...subagents.values()].flatMap(({ launches }) => [...launches.keys()])) {
      if (subagents.has(id)) continue;
      log.warn(`the file of subagent ${id} was not found, so its calls and tokens are left out`);
      reading.hasGap = true;
    }
    const conversation = joinThreads(main, subagents);
    if (reading.hasGap) conversation.gap();
    const bill = lines.findLast(({ type }) => type === 'cost-state');
    if (bill && !bill.hasUnknownModelCost) conversation.totals.costUsd = countOf(bill.totalCostUSD);
    if (bill && conversation.ending.stop === null && ranOutOfBudget(lines, bill)) {
      conversation.ending = {
        stop: 'error_max_budget_usd',
        detail: 'the session had a budget, and closed in mid-turn',
      };
    }
    yield conversation.finish();
  },
};

function subagentFiles({ path }: Log): string[] {
  const folder = join(dirname(path), basename(path, '.jsonl'), 'subagents');
  if (!path.endsWith('.jsonl') || !existsSync(folder)) return [];
  const names = readdirSync(folder, { recursive: true, encoding: 'utf8' });
  return names
    .filter((name) => /(^|[\\/])agent-[^\\/]*\.jsonl$/.test(name))
    .sort()
    .map((name) => join(folder, name));
}

interface Reading {
  seen: Set<unknown>;
  hasGap: boolean;
}

async function linesOf(log: Log, reading: Reading): Promise<JsonObject[]> {
  const lines: JsonObject[] = [];
  const { seen } = reading;
  for await (const { value, line } of log.records({ keepPlace: true })) {
    const type = textOf(value.type);
    if (!READ.includes(type)) {
      if (BOOKKEEPING.test(type)) continue;
      log.unknownType(value.type, line);
      reading.hasGap = true;
    } else if (!value.uuid || !seen.has(value.uuid)) lines.push(essentials(value));
    seen.add(value.uuid);
  }
  return lines;
}

/** Inferred, as no line records it: Claude Code reminds the model of its budget, and later ends the session normally. */
function ranOutOfBudget(lines: readonly JsonObject[], bill: JsonObject): boolean {
  const budget = lines.map((line) => objectOf(line.attachment)).findLast(({ type }) => type === 'budget_usd');
  return budget !== undefined && (countOf(bill.totalCostUSD) ?? 0) >= (countOf(budget.total) ?? 0);
}
