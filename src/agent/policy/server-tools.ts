import { HarnessError } from '../../base/error.ts';
import type { JsonObject } from '../../base/json/json.ts';
import type { ModelCallEvent } from '../../core/event.ts';
import { serverCallEvents } from '../../core/model/server-calls.ts';
import { withAllowedTools } from '../../core/model/server-tools.ts';
import { wasExecuted } from '../../core/tool.ts';
import { type Scope, warn } from '../scope.ts';
import type { Gate } from './permission-gate.ts';

/**
 * The vendor runs a server tool without asking, so it is offered only where the gate would let every call through.
 * A rule with conditions never counts as that, since there are no arguments to test.
 */
export function allowsEveryCall(gate: Gate, name: string): boolean {
  return gate.decide(name, {}).decision === 'allow' && !gate.marksOf(name).once;
}

export function withPermittedTools(params: JsonObject | undefined, gate: Gate): JsonObject | undefined {
  return params && withAllowedTools(params, (name) => allowsEveryCall(gate, name));
}

/** Emits events for the calls that the vendor ran for a reply. */
export function reportServerCalls(scope: Scope, reply: ModelCallEvent): void {
  const { gate, emit } = scope;
  for (const call of serverCallEvents(reply)) {
    const { name, server, status } = call;
    emit(call);
    if (!wasExecuted(status)) continue;
    const { decision, rule } = gate.decide(name, {});
    if (decision !== 'allow' && !allowsEveryCall(gate, server)) {
      warn(scope, `the vendor ran ${name}, which the policy does not allow and the request did not offer`);
    } else if (decision !== 'allow' && rule !== 'default') {
      throw new HarnessError(
        `the vendor ran ${name} as a part of ${server}, so the policy's rule for it (${rule}) cannot be enforced; ` +
          `deny ${server}, or leave ${name} out of what it offers`,
      );
    }
    for (const used of [name, server]) gate.noteOutput(used);
  }
}
