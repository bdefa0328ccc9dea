import type { AssistantMessage } from '../../core/model/message.ts';
import type { Model, ModelFailure, ModelReply } from '../../core/model/model.ts';
import type { DirectProvider } from '../../core/model/provider.ts';
import { NO_USAGE, type Usage } from '../../core/model/usage.ts';
import type { ModelSpec, ScriptStep } from '../../core/spec/model.ts';
import { delayMs } from '../../core/spec/parts.ts';

/** Plays `spec.script`, then answers with nothing. It keeps its place in the script, so each trial needs its own. */
export const provider: DirectProvider = { open };

function open(spec: ModelSpec): Model['call'] {
  let position = 0;
  let repeats = 0;
  let callCount = 0;
  const nextCallId = () => `call_${++callCount}`;
  return (_request, step) => {
    const scripted = spec.script?.[position] ?? {};
    if (++repeats >= (scripted.repeat ?? 1)) {
      position++;
      repeats = 0;
    }
    if (scripted.delay !== undefined) step.pass(delayMs(scripted.delay));
    return scripted.fail === undefined ? replyOf(scripted, nextCallId) : { failure: failureOf(scripted.fail) };
  };
}

function replyOf(scripted: ScriptStep, nextCallId: () => string): ModelReply {
  const calls = scripted.call === undefined ? (scripted.calls ?? []) : [{ call: scripted.call, args: scripted.args }];
  const message: AssistantMessage = {
    role: 'assistant',
    text: scripted.say ?? '',
    calls: calls.map(({ call, args = {} }) => ({ id: nextCallId(), name: call, args })),
  };
  if (scripted.think !== undefined) message.reasoning = scripted.think;
  return { message, finish: scripted.finish ?? 'done', usage: usageOf(scripted.tokens), listCostUsd: 0 };
}

function usageOf(tokens: ScriptStep['tokens']): Usage {
  if (tokens === undefined) return NO_USAGE;
  if (typeof tokens === 'number') return { ...NO_USAGE, output: tokens };
  const { input = 0, output = 0, cache_read = 0, cache_write = 0 } = tokens;
  // Input includes the cached tokens, so it cannot be less than they are.
  return { input: Math.max(input, cache_read + cache_write), output, cache_read, cache_write };
}

/** Never a kind that ends the run: a scripted 401 is one task's business. */
function failureOf(fail: string | number | true): ModelFailure {
  if (typeof fail === 'number') return { kind: 'transient', message: `scripted failure: HTTP ${fail}`, status: fail };
  return { kind: 'transient', message: fail === true ? 'scripted failure' : fail };
}
