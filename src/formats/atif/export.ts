import { shortHash } from '../../base/hash.ts';
import { isRecord } from '../../base/json/json.ts';
import { VERSION } from '../../base/version.ts';
import type { AgentStartEvent, ModelCallEvent, ToolCallEvent, TrialEvent } from '../../core/event.ts';
import { serverCallsOf } from '../../core/model/server-calls.ts';
import { type TrialRecord, trialKey } from '../../core/trial.ts';
import { chatTools } from '../messages/export.ts';
import { isIncomplete } from '../unread.ts';

interface Step {
  source: 'system' | 'user' | 'agent';
  message: string;
  observation?: { results: object[] };
  [field: string]: unknown;
}

/** One trial as an ATIF trajectory, with its subagents embedded. What ATIF has no field for goes in `extra.retake`. */
export function toAtif({ row, events }: TrialRecord, runId: string): object {
  const { usage, cost_usd, tool_calls } = row;
  return {
    ...trajectory(events, undefined, `${runId}-${shortHash(trialKey(row))}`),
    final_metrics: {
      total_prompt_tokens: usage?.input,
      total_completion_tokens: usage?.output,
      total_cached_tokens: usage?.cache_read,
      total_cost_usd: cost_usd ?? undefined,
    },
    extra: {
      retake: {
        ...row,
        tool_calls: tool_calls === null ? null : undefined,
        incomplete: isIncomplete(events) || undefined,
      },
    },
  };
}

function trajectory(all: readonly TrialEvent[], agent: string | undefined, sessionId: string): object {
  const events = all.filter((event) => event.agent === agent);
  const start = events.find((event) => event.type === 'agent_start');
  const stop = events.findLast((event) => event.type === 'agent_stop');
  const subagents = all.filter(
    (event): event is AgentStartEvent =>
      event.type === 'agent_start' && event.agent !== undefined && event.parent === agent,
  );
  const steps = stepsOf(all, agent, start?.system);
  return {
    schema_version: 'ATIF-v1.7',
    session_id: sessionId,
    trajectory_id: agent,
    agent: {
      name: start?.name ?? 'agent',
      version: VERSION,
      model_name: start?.model ?? undefined,
      tool_definitions: chatTools(start?.tools),
    },
    // A trajectory must have a step.
    steps: (steps.length > 0 ? steps : [{ source: 'system', message: '' }]).map((step, index) => ({
      step_id: index + 1,
      ...step,
    })),
    subagent_trajectories:
      subagents.length > 0 ? subagents.map((one) => trajectory(all, one.agent, sessionId)) : undefined,
    extra: { retake: { stop: stop?.stop, stop_detail: stop?.detail } },
  };
}

function stepsOf(all: readonly TrialEvent[], agent: string | undefined, system: string | undefined): Step[] {
  const steps: Step[] = system ? [{ source: 'system', message: system }] : [];
  let turn: Step | undefined;
  const started: AgentStartEvent[] = [];
  const references = (starts: AgentStartEvent[]) =>
    starts.length > 0 ? starts.map((start) => ({ trajectory_id: start.agent })) : undefined;
  for (const event of all) {
    if (event.type === 'agent_start' && event.agent !== undefined && event.parent === agent) {
      if (event.callId !== undefined) started.push(event);
      else
        steps.push({
          source: 'system',
          message: '',
          observation: { results: [{ subagent_trajectory_ref: references([event]) }] },
        });
    } else if (event.agent !== agent) continue;
    else if (event.type === 'user_message') {
      steps.push({ source: 'user', message: event.text, extra: event.from && { retake: { from: event.from } } });
    } else if (event.type === 'compact_boundary') {
      steps.push({
        source: 'system',
        message: event.summary ?? '',
        extra: { context_management: { type: 'compaction', boundary: 'replace' } },
      });
    } else if (event.type === 'model_call') {
      const step = replyStep(event);
      steps.push(step);
      if (!event.purpose) turn = step;
    } else if (event.type === 'tool_call' && turn) {
      turn.observation ??= { results: [] };
      turn.observation.results.push({ ...resultOf(event), subagent_trajectory_ref: references(started.splice(0)) });
    }
  }
  return steps;
}

function replyStep({ message, model, usage, costUsd, purpose, finish }: ModelCallEvent): Step {
  const calls = [...serverCallsOf(message), ...message.calls].map(({ id, name, args }) => ({
    tool_call_id: id,
    function_name: name,
    arguments: isRecord(args) ? args : { input: args },
  }));
  return {
    source: 'agent',
    model_name: model ?? undefined,
    message: message.text,
    reasoning_content: message.reasoning,
    tool_calls: calls.length > 0 ? calls : undefined,
    metrics: {
      prompt_tokens: usage?.input,
      completion_tokens: usage?.output,
      cached_tokens: usage?.cache_read,
      cost_usd: costUsd ?? undefined,
      extra: usage?.cache_write ? { cache_creation_input_tokens: usage.cache_write } : undefined,
    },
    extra: { retake: { finish, purpose, commentary: message.commentary } },
  };
}

function resultOf({ callId, output, status }: ToolCallEvent): object {
  return { source_call_id: callId, content: output, extra: { retake: { status } } };
}
