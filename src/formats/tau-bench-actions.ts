import { isRecord, type JsonObject, stringifyJson } from '../base/json/json.ts';
import { clip } from '../base/text.ts';
import type { ToolCallEvent, TrialEvent } from '../core/event.ts';
import type { Grade } from '../core/trial.ts';
import { argsOf, ownTurn } from '../core/turns.ts';
import { type CallFault, whyNotCalled, wrongFields } from '../graders/calls/faults.ts';
import { objectOf, objectsOf, textOf } from '../providers/fields.ts';

const HAND_OVER = 'transfer_to_human_agents';
/** The reward compares databases, so the calls that change nothing do not count. */
const CHANGES_NOTHING = new RegExp(`^((get|search|list|find)_.*|calculate|think|${HAND_OVER})$`);

interface Action {
  tool: string;
  args: JsonObject;
}
type Difference = CallFault & { words: string };

const show = (value: unknown) => clip(stringifyJson(value) ?? 'nothing', 200);

/** A failed reward with the task's expected actions, and the first way in which the trial departs from them. */
export function withExpectedActions(grade: Grade, info: JsonObject, events: readonly TrialEvent[]): Grade {
  const { actions } = objectOf(info.task);
  if (grade.verdict !== 'fail' || !Array.isArray(actions)) return grade;
  const expected = objectsOf(actions).map(({ name, kwargs }) => ({ tool: textOf(name), args: objectOf(kwargs) }));
  const calls = events.filter((event) => event.type === 'tool_call');
  const found = cutOff(info) ?? wrongAction(expected, calls) ?? missingOutput(info);
  return {
    ...grade,
    ...(found && { reason: `${grade.reason}: ${found.words}`, turn: ownTurn(events, found.call), cause: found.cause }),
    expected_calls: expected,
  };
}

/** The benchmark works out a reward only for a conversation that ends within its limit of steps. */
function cutOff({ reward_info }: JsonObject): Difference | undefined {
  if (reward_info !== null) return undefined;
  return { cause: { kind: 'cut_off' }, words: "the benchmark's limit of steps ended the conversation" };
}

function wrongAction(expected: readonly Action[], calls: readonly ToolCallEvent[]): Difference | undefined {
  const unmet = expected.filter(({ tool }) => !CHANGES_NOTHING.test(tool));
  const [stray] = calls.filter((call) => {
    if (call.status !== 'ok' || CHANGES_NOTHING.test(call.name)) return false;
    const index = unmet.findIndex(({ tool, args }) => tool === call.name && wrongFields(call, args).length === 0);
    if (index >= 0) unmet.splice(index, 1);
    return index < 0;
  });
  if (stray) return strayAction(stray, unmet);
  const [missing] = unmet;
  if (!missing) return undefined;

  const words = `${missing.tool} ${show(missing.args)} was expected`;
  const refused = calls.filter(({ status }) => status !== 'ok');
  const fault = whyNotCalled(missing, refused);
  if (fault.call) return { ...fault, words: `${words}, and the attempt got ${show(fault.call.output)}` };
  const call = calls.find(({ name }) => name === HAND_OVER);
  if (!call || expected.some(({ tool }) => tool === HAND_OVER)) return { ...fault, words: `${words}, and not called` };
  return { cause: { kind: 'extra_call', tool: HAND_OVER }, call, words: `${words}, but the agent handed over` };
}

function strayAction(call: ToolCallEvent, unmet: readonly Action[]): Difference {
  const [closest] = unmet
    .filter(({ tool }) => tool === call.name)
    .sort((a, b) => wrongFields(call, a.args).length - wrongFields(call, b.args).length);
  if (!closest) {
    const words = `${call.name} ${show(call.args)} is not among the expected actions`;
    return { cause: { kind: 'extra_call', tool: call.name }, call, words };
  }
  const fault = whyNotCalled(closest, [call]);
  const { field = '' } = fault.cause;
  return {
    ...fault,
    words: `${call.name} had ${field} ${show(argsOf(call)[field])}, not ${show(closest.args[field])}`,
  };
}

function missingOutput({ reward_info }: JsonObject): Difference | undefined {
  const { outputs } = objectOf(objectOf(reward_info).info);
  const unsaid = isRecord(outputs) ? Object.keys(outputs).filter((text) => outputs[text] === false) : [];
  if (unsaid.length === 0) return undefined;
  return { cause: { kind: 'missing_output' }, words: `the agent never said ${unsaid.map(show).join(', ')}` };
}
