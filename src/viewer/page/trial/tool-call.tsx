import type { ComponentChildren } from 'preact';
import { stringifyJson } from '../../../base/json/json.ts';
import { plural } from '../../../base/text.ts';
import type { GateDecision, ToolCallEvent } from '../../../core/event.ts';
import { formatDuration, joinPresent } from '../../../core/figures.ts';
import { Icon, Pill, toneOf } from '../parts.tsx';
import { FileDiffs } from './file-diff.tsx';
import { Fields, Plain, Text } from './text.tsx';

const LONG_LINE_CHARS = 160;

/** `children` are the subagents that the call started. */
export function ToolCall({ call, children }: { call: ToolCallEvent; children: ComponentChildren }) {
  const { name, args, status, output, gate, durationMs, fullChars } = call;
  const note = joinPresent([
    gate?.decision === 'allow' && `allowed (${gate.rule})`,
    fullChars !== undefined && `cut from ${plural(fullChars, 'character')}`,
    durationMs > 0 && formatDuration(durationMs),
  ]);
  return (
    <section class={`call ${status === 'ok' ? '' : `is-${toneOf(status)}`}`}>
      <header>
        <code>
          <Plain text={name} />
        </code>
        <span class="muted small">{note}</span>
        <Pill state={status} />
      </header>
      <Fields value={args} />
      {gate && gate.decision !== 'allow' && <Gate gate={gate} />}
      {children}
      <div class="result">
        {output ? <Text kind="code" text={laidOut(output)} /> : <span class="muted small">No output</span>}
      </div>
      <FileDiffs files={call.files} />
    </section>
  );
}

/** A long line of JSON, indented, if that changes nothing but its spacing. */
function laidOut(output: string): string {
  if (output.length <= LONG_LINE_CHARS) return output;
  try {
    const value: unknown = JSON.parse(output);
    return stringifyJson(value) === output ? stringifyJson(value, null, 2) : output;
  } catch {
    return output;
  }
}

function Gate({ gate: { decision, rule, approver, approval } }: { gate: GateDecision }) {
  const verdict = approval?.approved ? 'approved' : 'rejected';
  const answer = approval && (approval.by === 'nobody' ? 'nobody answered' : `${verdict} by ${approval.by}`);
  const asked = approver ? `The gate asked ${approver}` : 'The gate asked';
  return (
    <p class={`gate ${approval?.approved ? 'good' : 'warn'}`}>
      <Icon name="gate" />
      <span>{decision === 'deny' ? 'The gate denied this call' : joinPresent([asked, answer], ': ')}</span>
      <code>{rule}</code>
    </p>
  );
}
