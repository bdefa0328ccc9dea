import { execFile } from 'node:child_process';
import { existsSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { ANTHROPIC_KEY, modelServer } from '../support/model-server.ts';
import { project, readJsonl, repoRoot } from '../support/project.ts';
import { spansOf, startCollector, sumOf } from './otlp.ts';
import { CAPTURE } from './records.ts';

const spansIn = (out) => spansOf(readJsonl(join(out, 'traces.jsonl')));
const idsIn = (out) => spansIn(out).map((span) => span.spanId);

/** Two turns and a denied call, in a trial that fails: six spans. */
const failing = {
  'evals/shop.yaml': {
    name: 'shop',
    agent: {
      model: 'stub',
      tools: { refund: { returns: 'refunded' } },
      policy: {
        version: 1,
        default: 'deny',
        limits: { max_turns: 5, max_cost_usd: 1, tool_timeout_seconds: 5, max_tool_output_chars: 100 },
        tools: { refund: { decision: 'ask', approver: 'lead' } },
      },
    },
    tasks: [
      {
        id: 'refund',
        prompt: 'Refund Ada.',
        approvals: { refund: 'reject' },
        script: [
          { call: 'refund', args: { to: 'Ada' }, tokens: { input: 100, output: 7, cache_write: 60 } },
          { say: 'Sorry, Ada.', tokens: { input: 130, output: 9, cache_read: 60 } },
        ],
        expect: [{ denied: 'refund' }, { contains: 'refunded' }],
      },
    ],
  },
};

test('a trial is one trace, with its decisions, grades and tokens, and no content', async () => {
  const { code, out, rows } = await project(failing).run([], {
    OTEL_TRACES_SAMPLER: 'always_off',
    OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT: '1',
    OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT: '2',
    OTEL_SPAN_EVENT_COUNT_LIMIT: '1',
  });
  const spans = spansIn(out);
  const [agent, , , tool] = spans;
  expect(code).toBe(1);
  expect(new Set(spans.map((span) => span.traceId)).size).toBe(1);
  expect(spans.map((span) => [span.name, spans.findIndex(({ spanId }) => spanId === span.parentSpanId)])).toEqual([
    [expect.stringMatching(/^invoke_agent ./), -1],
    ['turn 1', 0],
    ['chat stub', 1],
    ['execute_tool refund', 1],
    ['turn 2', 0],
    ['chat stub', 4],
  ]);
  expect(agent.attributes).toMatchObject({
    'test.suite.name': 'shop',
    'test.case.name': 'refund',
    'test.case.result.status': 'fail',
  });
  expect(agent.events.map(({ name, attributes }) => [name, ...Object.values(attributes)])).toEqual([
    ['gen_ai.evaluation.result', 'denied', 'pass', 1],
    ['gen_ai.evaluation.result', 'contains', 'fail', 0],
  ]);
  expect(tool.attributes).toMatchObject({
    'retake.tool.status': 'denied',
    'retake.gate.decision': 'ask',
    'retake.gate.rule': expect.stringContaining('tools.refund'),
    'retake.gate.approver': 'lead',
    'retake.gate.approved': false,
  });
  expect(rows[0].usage).toEqual({
    input: sumOf(spans, 'gen_ai.usage.input_tokens'),
    output: sumOf(spans, 'gen_ai.usage.output_tokens'),
    cache_read: sumOf(spans, 'gen_ai.usage.cache_read.input_tokens'),
    cache_write: sumOf(spans, 'gen_ai.usage.cache_write.input_tokens'),
  });
  expect(JSON.stringify(spans)).not.toContain('Ada');
});

test.each(['http/protobuf', 'http/json'])('a burst of over 10,000 spans all arrives by %s', async (protocol) => {
  const collector = await startCollector();
  const { out } = await project(failing).run(['--trials', '1700'], {
    OTEL_EXPORTER_OTLP_ENDPOINT: collector.url,
    OTEL_EXPORTER_OTLP_PROTOCOL: protocol,
  });
  expect(new Set(collector.spanIds()).size).toBe(10_200);
  expect(collector.spanIds()).toEqual(idsIn(out));
});

test('a dead collector gives a warning, and changes neither the exit code nor the file', async () => {
  const { url, stop } = await startCollector();
  await stop();
  const { code, out, output } = await project(failing).run([], { OTEL_EXPORTER_OTLP_ENDPOINT: url });
  expect(code).toBe(1);
  expect(output).toMatch(/missed 6 spans.*ECONNREFUSED/);
  expect(idsIn(out)).toHaveLength(6);
});

test('with gRPC set, the run goes on with a warning', async () => {
  const { url, requests } = await startCollector();
  const { code, out, output } = await project(failing).run([], {
    OTEL_EXPORTER_OTLP_ENDPOINT: url,
    OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc',
  });
  expect(code).toBe(1);
  expect(output).toContain('use http/protobuf or http/json');
  expect(idsIn(out)).toHaveLength(6);
  expect(requests).toEqual([]);
});

test('--no-traces writes and sends nothing', async () => {
  const { url, requests } = await startCollector();
  const { out, rows } = await project(failing).run(['--no-traces'], { OTEL_EXPORTER_OTLP_ENDPOINT: url });
  expect(rows).toHaveLength(1);
  expect(existsSync(join(out, 'traces.jsonl'))).toBe(false);
  expect(requests).toEqual([]);
});

test('replayed spans are marked, and captured content holds no key', async () => {
  const server = await modelServer([{ say: `The key is ${ANTHROPIC_KEY}.` }]);
  const collector = await startCollector();
  const { run } = project({
    'evals/key.yaml': {
      name: 'key',
      agent: { model: 'anthropic/claude-test' },
      tasks: [{ id: 'asks', prompt: 'Which key?', expect: [{ contains: 'key' }] }],
    },
  });
  const live = await run(['--record'], { ...server.env, ...CAPTURE, OTEL_EXPORTER_OTLP_ENDPOINT: collector.url });
  const marks = ({ out }) => spansIn(out).map((span) => span.attributes['retake.replayed']);
  expect(marks(live)).toEqual([undefined, undefined, undefined]);
  expect(marks(await run())).toEqual([true, true, true]);
  for (const sent of [JSON.stringify(spansIn(live.out)), collector.requests[0].body.toString()]) {
    expect(sent).toContain('The key is [redacted].');
    expect(sent).not.toContain(ANTHROPIC_KEY);
  }
});

test("a host's global tracer is left alone, and its active span adopts none of ours", async () => {
  const collector = await startCollector();
  const { dir, path } = project({
    ...failing,
    'host.mjs': `
      import { trace } from '@opentelemetry/api';
      import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-node';
      import { runSuite } from '${pathToFileURL(join(repoRoot, 'dist/index.js'))}';
      const exporter = new InMemorySpanExporter();
      new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();
      await trace.getTracer('host').startActiveSpan('around', async (span) => {
        await runSuite('evals/shop.yaml', { out: 'run' });
        trace.getTracer('host').startSpan('after').end();
        span.end();
      });
      console.log(JSON.stringify(exporter.getFinishedSpans().map((span) => [span.name, span.spanContext().traceId])));
      process.exit();`,
  });
  symlinkSync(join(repoRoot, 'node_modules'), path('node_modules'), 'junction');
  const { stdout } = await promisify(execFile)(process.execPath, ['host.mjs'], {
    cwd: dir,
    env: { OTEL_EXPORTER_OTLP_ENDPOINT: collector.url },
  });
  const hostSpans = JSON.parse(stdout);
  const hostTrace = hostSpans[0][1];
  expect(hostSpans).toEqual([
    ['after', hostTrace],
    ['around', hostTrace],
  ]);
  expect(collector.spanIds()).toHaveLength(6);
  expect(spansIn(path('run')).map((span) => span.traceId)).not.toContain(hostTrace);
});
