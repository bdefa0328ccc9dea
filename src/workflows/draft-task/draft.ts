import { DEFAULT_LIMITS, type Limits } from '../../agent/limits.ts';
import { StallWatch } from '../../agent/stall-watch.ts';
import { dialogueOf, type ScriptedReply } from '../../core/dialogue.ts';
import type { StopReason, ToolCallEvent } from '../../core/event.ts';
import type { ScriptStep } from '../../core/spec/model.ts';
import type { AgentTranscript } from '../../core/turns.ts';
import { createToolNamer, fakeOf, scriptedArgs } from '../../suite/recorded-tools.ts';

type Namer = (name: string) => string;

const NO_PROMPT = '(The transcript does not hold the prompt. Write it here.)';

/** The agent and the task, less id and graders, under which the stub does again what the transcript holds. */
export function draftTask(transcript: AgentTranscript) {
  const { prompt, followUps, replies } = dialogueOf(transcript);
  const { system, tools: offered } = transcript.start;
  const calls = transcript.turns.flatMap((turn) => turn.calls);
  const nameOf = createToolNamer([...offered, ...calls].map(({ name }) => name));
  // A tool that the model made up stays unknown.
  const names = new Set([...offered, ...calls.filter(({ status }) => status !== 'invalid')].map(({ name }) => name));
  const tools = [...names].map((name) => ({
    name: nameOf(name),
    definition: offered.find((tool) => tool.name === name),
    calls: calls.filter((call) => call.name === name),
  }));
  const fakes = tools.map(({ name, definition, calls }) => [name, fakeOf(definition, calls)]);
  const { policy, approvals } = permissionsOf(tools);
  const script = replies.map((scripted, index) =>
    stepOf(scripted, nameOf, index === replies.length - 1 ? transcript.stop?.stop : undefined),
  );
  return {
    agent: {
      system: system || undefined,
      tools: fakes.length > 0 ? Object.fromEntries(fakes) : undefined,
      policy,
      limits: limitsFor(replies, calls, transcript.stop?.stop),
    },
    task: { prompt: prompt || NO_PROMPT, follow_ups: followUps.length > 0 ? followUps : undefined, approvals, script },
    graders: proposeGraders(tools, calls.length),
  };
}

interface UsedTool {
  name: string;
  calls: ToolCallEvent[];
}

/** Denials happen again: by a rule where every call of a tool was denied, and otherwise by scripted answers. */
function permissionsOf(tools: readonly UsedTool[]) {
  const approvals: Record<string, string[]> = {};
  const rules = tools.map(({ name, calls }) => {
    const answers = calls.flatMap(({ status }) =>
      status === 'invalid' ? [] : status === 'denied' ? 'reject' : 'approve',
    );
    if (!answers.includes('reject')) return [name, 'allow'];
    if (!answers.includes('approve')) return [name, 'deny'];
    approvals[name] = answers;
    return [name, { decision: 'ask', approver: 'user' }];
  });
  return {
    policy: rules.some(([, rule]) => rule !== 'allow') ? { tools: Object.fromEntries(rules) } : undefined,
    approvals: Object.keys(approvals).length > 0 ? approvals : undefined,
  };
}

function stepOf({ turn, goesOn }: ScriptedReply, nameOf: Namer, stop: StopReason | null | undefined): ScriptStep {
  if (!turn) return { say: '' };
  const { message, finish } = turn.reply;
  const calls = turn.calls.map((call) => ({ call: nameOf(call.name), args: scriptedArgs(call) }));
  const endedIt = stop && stop !== 'success' && finish !== 'done' && finish !== 'unknown';
  return {
    say: message.text || (calls.length > 0 ? undefined : ''),
    ...(calls.length > 1 ? { calls } : calls[0]),
    finish: goesOn ? 'paused' : endedIt ? finish : undefined,
  };
}

/** The cap that stopped the trial stops it again, and no default of ours stops it sooner. */
function limitsFor(
  replies: readonly ScriptedReply[],
  calls: readonly ToolCallEvent[],
  stop: StopReason | null | undefined,
) {
  const replayed = calls.map((call) => (call.status === 'skipped' ? { ...call, status: 'failed' as const } : call));
  const leastUnreached = (limit: 'max_repeats' | 'max_consecutive_failures') => {
    for (let value = 2; ; value++) {
      const watch = new StallWatch({
        ...DEFAULT_LIMITS,
        max_repeats: Infinity,
        max_consecutive_failures: Infinity,
        [limit]: value,
      });
      for (const call of replayed) watch.observe(call);
      if (!watch.ending) return value;
    }
  };
  const needed: [keyof Limits, number, StopReason?][] = [
    ['max_turns', replies.length + 1, 'error_max_turns'],
    ['max_repeats', leastUnreached('max_repeats'), 'error_no_progress'],
    ['max_consecutive_failures', leastUnreached('max_consecutive_failures'), 'error_repeated_failures'],
    ['max_tool_output_chars', calls.reduce((longest, { output }) => Math.max(longest, output.length), 0)],
  ];
  const limits = needed.flatMap(([limit, room, itsStop]) => {
    // A verifier also ends a trial with repeated failures, where no tool has failed twice.
    if (itsStop && itsStop === stop && (limit === 'max_turns' || room > 2)) return [[limit, room - 1]];
    return room > DEFAULT_LIMITS[limit] ? [[limit, room]] : [];
  });
  return limits.length > 0 ? Object.fromEntries(limits) : undefined;
}

function proposeGraders(tools: readonly UsedTool[], callCount: number): object[] {
  const withOne = (status: string) => tools.filter(({ calls }) => calls.some((call) => call.status === status));
  return [
    { stop: 'success' },
    ...withOne('ok').map(({ name }) => ({ executed: name })),
    ...withOne('denied').map(({ name }) => ({ denied: name })),
    { at_most: { tool_calls: callCount } },
  ];
}
