import { expect, test } from 'vitest';
import { stubModel } from '../../src/providers/stub.ts';
import { testStep } from './harness.ts';

function player(script) {
  const model = stubModel({ id: 'stub', script });
  const step = testStep();
  return { step, next: () => model.call({ model: 'stub', tools: [], messages: [] }, step) };
}

test('plays its script without a promise, then answers with nothing, for free', () => {
  const { next } = player([{ say: 'Paris', think: 'Not Lyon' }]);
  expect(next().message).toEqual({ role: 'assistant', text: 'Paris', reasoning: 'Not Lyon', calls: [] });
  expect(next()).toEqual({
    message: { role: 'assistant', text: '', calls: [] },
    finish: 'done',
    usage: { input: 0, output: 0, cache_read: 0, cache_write: 0 },
    listCostUsd: 0,
  });
});

test('repeats a reply with new call ids, however large the count', () => {
  const { next } = player([
    { calls: [{ call: 'a' }, { call: 'b', args: 0 }], repeat: 2 },
    { call: 'c', repeat: 1e12 },
  ]);
  const calls = [next(), next(), next(), next()].flatMap(({ message }) => message.calls);
  expect(calls.map(({ name }) => name).join('')).toBe('ababcc');
  expect(calls.slice(0, 2).map(({ args }) => args)).toEqual([{}, 0]);
  expect(new Set(calls.map(({ id }) => id)).size).toBe(6);
});

test("reports scripted tokens and finish, and delays on the trial's clock", () => {
  const { next, step } = player([{ tokens: 7, delay: '2m', finish: 'truncated' }, { tokens: { cache_read: 5 } }]);
  expect(next()).toMatchObject({ finish: 'truncated', usage: { input: 0, output: 7 } });
  expect(next().usage).toMatchObject({ input: 5, cache_read: 5 });
  expect(step.passedMs).toBe(120_000);
});

test('a scripted failure never has a kind that ends the run', () => {
  const { next } = player([{ fail: 401 }, { fail: 'down' }]);
  expect(next().failure).toMatchObject({ kind: 'transient', status: 401 });
  expect(next().failure).toEqual({ kind: 'transient', message: 'down' });
});
