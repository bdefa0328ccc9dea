import * as z from 'zod';
import { isRecord, type Json } from '../base/json/json.ts';
import { plural } from '../base/text.ts';
import { HARNESS_PARTS, type TrialEvent } from '../core/event.ts';
import { holds, matchValue } from '../core/match.ts';
import { jsonObjectSchema, onceValid } from '../core/spec/parts.ts';
import { boundsOf, describeTimes, isWithin, timesSchema } from './calls/calls.ts';
import { grader, passIf, show, showList } from './finding.ts';

/** Closed lists, because a misspelt action under `not` would always pass. */
const ACTIONS = {
  context: ['summary', 'reset', 'offload', 'load_tools', 'rules', 'rules_changed'],
  memory: ['load', 'stale', 'write', 'delete', 'final'],
  hook: ['observe', 'reject', 'rewrite'],
  guard: ['allow', 'ask', 'deny', 'unreadable'],
  router: ['route', 'fallback'],
  verifier: ['accept', 'reject'],
  registry: ['duplicate', 'subagent_cap'],
  app: ['start', 'request', 'unseen'],
  gate: ['allow', 'ask', 'deny'],
  subagent: ['start', 'stop'],
  user: ['script', 'model'],
};

interface Act {
  part: string;
  action: string;
  data?: Json | undefined;
}

function actOf(event: TrialEvent): Act | undefined {
  if (event.type === 'harness') return event;
  if (event.type === 'compact_boundary') return { part: 'context', action: event.strategy };
  if (event.type === 'user_message' && (event.from === 'script' || event.from === 'model')) {
    return { part: 'user', action: event.from, data: { text: event.text } };
  }
  if (event.type === 'tool_call' && event.gate) {
    const { decision, rule, approval } = event.gate;
    return { part: 'gate', action: decision, data: { tool: event.name, rule, ...approval } };
  }
  if (event.agent === undefined) return undefined;
  if (event.type === 'agent_start') return { part: 'subagent', action: 'start', data: { name: event.name } };
  return event.type === 'agent_stop' ? { part: 'subagent', action: 'stop', data: { stop: event.stop } } : undefined;
}

const harness = grader(
  z
    .strictObject({
      part: z.enum([...HARNESS_PARTS, 'gate', 'subagent', 'user']),
      action: z.string().optional(),
      data: jsonObjectSchema.optional().describe('Members that the event must have.'),
      times: timesSchema,
    })
    .superRefine(({ part, action }, context) => {
      if (action === undefined || ACTIONS[part].includes(action)) return;
      const message = `the actions of ${part} are ${ACTIONS[part].join(', ')}`;
      context.addIssue({ code: 'custom', path: ['action'], message });
    })
    .describe('A part of the harness did this.'),
  ({ events }, { part, action, data, times }, { isNegated }) => {
    const { min, max } = boundsOf(times);
    const ofPart = events.flatMap((event) => actOf(event) ?? []).filter((act) => act.part === part);
    const matches = ofPart
      .filter((act) => !action || act.action === action)
      .map((act) => (data ? matchValue(act.data, data) : 'yes'));
    const count = matches.filter((match) => match === 'yes').length;
    const seen = showList(ofPart, (act) => `${act.action}${data && act.data ? ` ${show(act.data)}` : ''}`);
    return {
      verdict: passIf(isWithin(matches, { min, max }, isNegated)),
      subject: [part, action, data && show(data)].filter(Boolean).join(' '),
      claim: `happen${describeTimes(min, max)}`,
      observed: `it happened ${plural(count, 'time')}; the events of ${part} were: ${seen || 'none'}`,
    };
  },
);

const words = z.string().min(1);
const noteSchema = z
  .strictObject({
    id: words.optional(),
    contains: words.optional(),
    source: words.optional(),
    stale: z.boolean().optional(),
  })
  .refine((spec) => Object.keys(spec).length > 0, onceValid('give `id`, `contains`, `source` or `stale`'));

const memory = grader(
  z
    .union([words, noteSchema])
    .describe('The memory store ends with a note that holds this text, or has these members.'),
  ({ events }, spec, { isNegated }) => {
    const { contains = '', ...members } = typeof spec === 'string' ? { contains: spec } : spec;
    const asked = { subject: 'the memory store', claim: `hold a note with ${show(spec)}` };
    const final = events.map(actOf).findLast((act) => act?.part === 'memory' && act.action === 'final')?.data;
    if (!isRecord(final) || !Array.isArray(final.notes)) {
      return { ...asked, verdict: 'unknown', observed: 'the trial has no memory store' };
    }
    const { notes } = final;
    const found = notes.filter(
      (note) => holds(matchValue(note, members), isNegated) && isRecord(note) && String(note.text).includes(contains),
    );
    return {
      ...asked,
      verdict: passIf(found.length > 0),
      observed: `got ${showList(found.length > 0 ? found : notes, show) || 'no note'}`,
    };
  },
);

export const harnessGraders = { harness, memory };
