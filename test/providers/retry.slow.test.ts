import { describe, expect, test, vi } from 'vitest';
import { OPENAI_KEY } from '../support/model-server.ts';
import { MODES, PROTOCOLS, QUICK, served, testStep } from './harness.ts';
import { renderReply, sse } from './synthetic-replies.ts';

const error = (status, fields = {}, headers = {}) => ({
  status,
  headers,
  body: { error: { message: 'No.', ...fields } },
});
const answer = { say: 'The whole answer' };

/** The first two thirds of a good reply, and then whatever `end` does. */
const partial = (request, end) => ({
  raw(response) {
    const { body, headers } = renderReply(answer, request, 'r');
    const text = request.body.stream ? body : JSON.stringify(body);
    response.writeHead(200, headers).write(text.slice(0, (text.length * 2) / 3), () => end(response));
  },
});

describe.each(MODES)('$protocol, stream $stream', ({ protocol, stream }) => {
  const spec = { id: `${protocol}/m`, stream };

  test('outlasts errors, resets and cut replies, waiting off the clock', async () => {
    const overloaded = { type: 'error', error: { type: 'overloaded_error', message: 'Overloaded' } };
    const troubles = [
      () => ({ status: 502, body: '<html>Bad gateway</html>' }),
      () => error(429),
      () => error(200, { code: 429 }),
      () => sse([overloaded]),
      () => ({ status: 200, body: { choices: [] } }),
      () => ({ raw: (response) => response.destroy() }),
      (request) => partial(request, (response) => response.destroy()),
      (request) => partial(request, (response) => response.end()),
    ];
    const { ask, requests } = await served(spec, (request, index) => troubles[index]?.(request) ?? answer);
    const step = testStep();
    expect((await ask({}, step)).message.text).toBe(answer.say);
    expect(requests).toHaveLength(troubles.length + 1);
    expect(step.waits).toBe(troubles.length + 1); // One is for loading the SDK.
  });

  test('an abort closes a request that is never answered', async () => {
    const controller = new AbortController();
    const closed = vi.fn();
    const hang = { raw: (response) => response.on('close', closed) && controller.abort() };
    const { ask, requests } = await served(spec, [hang]);
    expect((await ask({}, testStep(controller.signal))).failure.message).toContain('cancelled');
    await vi.waitFor(() => expect(closed).toHaveBeenCalled(), 10_000);
    expect(requests).toHaveLength(1);
  });
});

describe.each(PROTOCOLS)('%s', (protocol) => {
  const id = `${protocol}/m`;

  test('a stream without its last event is a failure, not a partial answer', async () => {
    const { ask } = await served({ id, stream: true, retries: 0 }, (request) => {
      const whole = renderReply(answer, request, 'r');
      const events = whole.body.split(/(?<=\n\n)/);
      return { ...whole, body: events.slice(0, protocol === 'openai-chat' ? -3 : -1).join('') };
    });
    expect((await ask()).failure).toEqual({ kind: 'transient', message: expect.stringContaining('stream ended') });
  });

  test('a stalled stream is tried again', async () => {
    const handler = (request, index) => (index === 0 ? partial(request, () => {}) : answer);
    const { ask } = await served({ id, stream: true }, handler, { ...QUICK, stallMs: 500 });
    expect((await ask()).message.text).toBe(answer.say);
  });

  test.each([
    ['auth', error(401)],
    ['auth', { status: 400, body: [{ error: { message: 'No. API key not valid.' } }] }],
    ['quota', error(429, { type: 'insufficient_quota' })],
    ['quota', error(400, { message: 'No. Your credit balance is too low.' })],
    ['quota', error(429, {}, { 'retry-after': '86400' })],
    ['context_overflow', error(400, { code: 'context_length_exceeded' })],
    ['context_overflow', error(400, { message: 'No. prompt is too long: 300000 tokens' })],
    ['rejected', { status: 422, body: { message: 'No.' } }],
    ['rejected', error(403, { message: 'No. The input was flagged.' })],
    ['rejected', error(200, { code: 400 })],
  ])("a permanent failure (%s) is tried once and keeps the server's words", async (kind, refusal) => {
    const { ask, requests } = await served({ id }, () => refusal);
    expect((await ask()).failure).toMatchObject({ kind, message: expect.stringContaining('No.') });
    expect(requests).toHaveLength(1);
  });

  test('a dead endpoint is given up after three attempts, with the cause', async () => {
    const { ask, close, url } = await served({ id }, []);
    await close();
    const { kind, message } = (await ask()).failure;
    expect(kind).toBe('unreachable');
    expect(message).toMatch(/3 attempts.*ECONNREFUSED.*_BASE_URL/);
    expect(message).toContain(url);
  });

  test.each([
    [0, 1],
    [undefined, 11],
  ])('retries: %s makes %i attempts', async (retries, attempts) => {
    const { ask, requests } = await served({ id, retries }, () => error(503));
    expect((await ask()).failure).toMatchObject({ kind: 'transient', status: 503 });
    expect(requests).toHaveLength(attempts);
  });

  test('waits as long as Retry-After asks', async () => {
    const times = [];
    const { ask } = await served({ id }, () =>
      times.push(performance.now()) === 1 ? error(429, {}, { 'retry-after': '0.3' }) : answer,
    );
    expect((await ask()).message.text).toBe(answer.say);
    expect(times[1] - times[0]).toBeGreaterThan(290);
  });
});

test('a stream that always stalls is given up after three attempts', async () => {
  const stall = (request) => partial(request, () => {});
  const { ask } = await served({ id: 'anthropic/m', stream: true }, stall, { ...QUICK, stallMs: 1 });
  expect((await ask()).failure).toEqual({ kind: 'transient', message: expect.stringMatching(/3 attempts.*stalled/) });
});

test('an abort ends a long wait', async () => {
  const controller = new AbortController();
  const step = testStep(controller.signal);
  const { ask, requests } = await served({ id: 'openai/m' }, () => error(429, {}, { 'retry-after': '500' }));
  const asking = ask({}, step);
  await vi.waitFor(() => expect(step.waits).toBe(2), 10_000);
  controller.abort();
  expect((await asking).failure.message).toContain('cancelled');
  expect(requests).toHaveLength(1);
});

test('an endpoint that fails twenty calls in a row counts as unreachable', async () => {
  const { ask } = await served({ id: 'openai/m' }, (_, index) => (index === 11 ? answer : error(503)), {
    ...QUICK,
    backoffMs: 0,
  });
  const kinds = [];
  for (let call = 0; call < 22; call++) kinds.push((await ask()).failure?.kind);
  expect(kinds.indexOf('unreachable')).toBe(21);
});

test('an echoed key is removed before the message is cut', async () => {
  const { ask } = await served({ id: 'openai/m' }, [
    error(401, { message: `${'x'.repeat(575)} ${OPENAI_KEY} and more` }),
  ]);
  const { message } = (await ask()).failure;
  expect(message).not.toContain('sk-test');
  expect(message).toContain('check OPENAI_API_KEY');
});
