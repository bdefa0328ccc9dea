import { setImmediate as nextTick } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Sequencer } from '../../src/harnesses/program/sequencer.ts';

const WAIT_MS = 3;
const NEVER = new AbortController().signal;

const actions = fc.array(
  fc.oneof(
    fc.record({
      post: fc.constantFrom('request', 'call', 'permit'),
      starts: fc.constantFrom('model', 'tool', undefined),
      durationMs: fc.nat(50),
    }),
    fc.record({ finish: fc.nat() }),
    fc.constant({ next: true }),
  ),
  { maxLength: 40, size: 'max' },
);

/** The rules, in their plainest form. */
class Model {
  waiting = [];
  steps = [];
  trace = [];
  nowMs = 0;

  post(event) {
    const blockers = event.post === 'request' ? [] : this.steps.filter(({ starts }) => starts === 'model');
    this.waiting.push({ ...event, blockers });
  }

  /** A finished step goes first, and then the oldest event that no model step holds back. */
  get ready() {
    const isFree = ({ blockers }) => !blockers.some((step) => this.steps.includes(step));
    return this.steps.find(({ isFinished }) => isFinished) ?? this.waiting.find(isFree);
  }

  next() {
    const { ready } = this;
    this.steps = this.steps.filter((step) => step !== ready);
    this.waiting = this.waiting.filter((event) => event !== ready);
    this.nowMs = ready.isFinished ? Math.max(this.nowMs, ready.endMs) : this.nowMs + WAIT_MS;
    this.trace.push(`${ready.isFinished ? 'end' : 'start'} ${ready.id} at ${this.nowMs}`);
    if (!ready.isFinished && ready.starts) this.steps.push({ ...ready, endMs: this.nowMs + ready.durationMs });
  }
}

/** A sequencer over a journal whose steps `answer` answers, and a trace of what its handlers saw. */
function program(answer) {
  const sequencer = new Sequencer({ nowMs: 0, interrupted: false, step: answer }, NEVER);
  const trace = [];
  const post = ({ post: kind, id, starts, durationMs }) =>
    sequencer.post({
      kind,
      label: `${id}`,
      async handle() {
        trace.push(`start ${id} at ${sequencer.nowMs}`);
        if (!starts) return;
        await sequencer.step(starts, { id, durationMs }, () => ({}));
        trace.push(`end ${id} at ${sequencer.nowMs}`);
      },
    });
  return { sequencer, trace, post };
}

/** Plays the actions, and then all that is left, on the sequencer and the model alike. */
async function record(given) {
  const [model, steps, events, finishers] = [new Model(), [], [], new Map()];
  const { sequencer, trace, post } = program(async (kind, input, live) => {
    const step = { kind, input };
    steps.push(step);
    const value = await (kind === 'wait'
      ? live({ signal: NEVER })
      : new Promise((end) => finishers.set(input.id, end)));
    step.result = { ended: 'done', value, durationMs: input.durationMs ?? WAIT_MS };
    return step.result;
  });
  async function act(action) {
    if (action.post) {
      const event = { ...action, id: events.length };
      events.push(event);
      model.post(event);
      post(event);
    } else if (action.next && model.ready) {
      model.next();
      await sequencer.next(1000);
    } else if (!action.next && model.steps.length > 0) {
      const step = model.steps[action.finish % model.steps.length];
      step.isFinished = true;
      finishers.get(step.id)();
      await nextTick();
    }
    expect(trace).toEqual(model.trace);
  }
  for (const action of given) await act(action);
  while (model.waiting.length + model.steps.length > 0) await act(model.ready ? { next: true } : { finish: 0 });
  expect(trace).toHaveLength(events.length + events.filter(({ starts }) => starts).length);
  return { steps, events, trace };
}

function replaying(steps) {
  let position = 0;
  return program(async (kind, input) => {
    const step = steps[position++];
    expect({ kind, input }).toEqual({ kind: step.kind, input: step.input });
    return step.result;
  });
}

test('events and the ends of steps are handled once each, in the order and at the time that the model gives', async () => {
  const property = fc.asyncProperty(actions, async (given) => void (await record(given)));
  await fc.assert(property, { seed: 14, numRuns: 150 });
});

test('a replay has the recorded order and times, in whatever order its events come', async () => {
  const property = fc.asyncProperty(actions, fc.infiniteStream(fc.nat(30)), async (given, delays) => {
    const { steps, events, trace } = await record(given);
    const replay = replaying(steps);
    const posts = events.map(async (event) => {
      for (let ticks = delays.next().value; ticks > 0; ticks--) await nextTick();
      replay.post(event);
    });
    for (const _ of trace) await replay.sequencer.next(1000);
    await Promise.all(posts);
    expect(replay.trace).toEqual(trace);
  });
  await fc.assert(property, { seed: 14, numRuns: 100 });
});

test('a program that exits where the recording has a call has drifted', async () => {
  const replay = replaying((await record([{ post: 'call' }])).steps);
  replay.post({ post: 'exit', id: 0 });
  await expect(replay.sequencer.next(1000)).rejects.toThrow('another step than the recording');
});
