import { expect, onTestFinished, test, vi } from 'vitest';
import { ConfigError } from '../../src/base/error.ts';
import { checkTracerSettings } from '../../src/telemetry/tracer.ts';
import { startCollector } from './otlp.ts';
import { CAPTURE, chat, record, tool, tracerWith } from './records.ts';

const trial = record([chat(1), tool(1)]);
const JSON_PROTOCOL = { OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json' };

async function sendOne(env) {
  const tracer = await tracerWith(env);
  tracer.trace(trial);
  return tracer.close();
}

test('the variables for traces win, and their endpoint is used as written', async () => {
  const { url, requests, spanIds } = await startCollector();
  const warnings = await sendOne({
    OTEL_EXPORTER_OTLP_ENDPOINT: `${url}/general`,
    OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: `${url}/exact`,
    OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc',
    OTEL_EXPORTER_OTLP_TRACES_PROTOCOL: 'http/json',
    OTEL_EXPORTER_OTLP_HEADERS: 'Authorization=Basic%20YQ==,X-Team=loses',
    OTEL_EXPORTER_OTLP_TRACES_HEADERS: 'x-team=wins',
    OTEL_EXPORTER_OTLP_COMPRESSION: 'gzip',
  });
  expect(warnings).toEqual([]);
  expect(spanIds()).toHaveLength(4);
  expect(requests[0]).toMatchObject({
    path: '/exact',
    headers: { authorization: 'Basic YQ==', 'x-team': 'wins', 'content-encoding': 'gzip' },
  });
});

test("the host's own collector key is not sent to an endpoint from another environment", async () => {
  vi.stubEnv('OTEL_EXPORTER_OTLP_HEADERS', 'x-host-key=secret');
  onTestFinished(() => void vi.unstubAllEnvs());
  const { url, requests } = await startCollector();
  await sendOne({ OTEL_EXPORTER_OTLP_ENDPOINT: `${url}/otlp/` });
  expect(requests[0].path).toBe('/otlp/v1/traces');
  expect(requests[0].headers).not.toHaveProperty('x-host-key');
});

test.each([{ OTEL_SDK_DISABLED: 'true' }, { OTEL_TRACES_EXPORTER: 'none' }])('%o sends nothing', async (env) => {
  const { url, requests } = await startCollector();
  expect(await sendOne({ OTEL_EXPORTER_OTLP_ENDPOINT: url, ...env })).toEqual([]);
  expect(requests).toEqual([]);
});

test('a lagging collector holds the run back, then gets every span in requests of bounded size', async () => {
  const held = new Promise((resolve) => setTimeout(resolve, 50));
  const collector = await startCollector((response) => void held.then(() => response.end()));
  const tracer = await tracerWith({ OTEL_EXPORTER_OTLP_ENDPOINT: collector.url, ...CAPTURE });
  const large = record([chat(1), tool(1, { output: 'x'.repeat(100_000) })]);
  for (let count = 0; count < 100 && !tracer.drained(); count++) tracer.trace(large);
  expect(tracer.lines.length).toBeLessThan(50);
  await tracer.drained();
  expect(tracer.drained()).toBeUndefined();
  expect(await tracer.close()).toEqual([]);
  expect(collector.spanIds()).toEqual(tracer.spans().map((span) => span.spanId));
  expect(Math.max(...collector.requests.map(({ body }) => body.length))).toBeLessThan(1_200_000);
});

test('a busy collector is tried again', async () => {
  const { url, requests } = await startCollector((response, index) =>
    response.writeHead(index === 0 ? 503 : 200, { 'retry-after': '0' }).end(),
  );
  expect(await sendOne({ OTEL_EXPORTER_OTLP_ENDPOINT: url })).toEqual([]);
  expect(requests).toHaveLength(2);
});

test('a refused batch is reported without the query of the endpoint, and later ones are still sent', async () => {
  const { url } = await startCollector((response, index) => response.writeHead(index === 0 ? 401 : 200).end());
  const tracer = await tracerWith({ OTEL_EXPORTER_OTLP_ENDPOINT: `${url}?key=secret` });
  tracer.trace(trial);
  tracer.trace(trial);
  expect(await tracer.close()).toEqual([
    `The collector at ${url} missed 4 spans (4 arrived): HTTP 401. traces.jsonl has them all.`,
  ]);
});

test('spans that a collector rejects in a successful answer count as missed', async () => {
  const { url } = await startCollector((response) => response.end('{"partialSuccess":{"rejectedSpans":"3"}}'));
  expect(await sendOne({ OTEL_EXPORTER_OTLP_ENDPOINT: url, ...JSON_PROTOCOL })).toEqual([
    expect.stringContaining('missed 3 spans (1 arrived)'),
  ]);
});

test('a collector that never answers is waited for once, not once per batch', async () => {
  const { url, requests } = await startCollector(() => {});
  const tracer = await tracerWith({ OTEL_EXPORTER_OTLP_ENDPOINT: url, OTEL_EXPORTER_OTLP_TIMEOUT: '500' });
  for (let count = 0; count < 2500; count++) tracer.trace(trial);
  await tracer.drained();
  tracer.trace(trial);
  expect(await tracer.close()).toEqual([expect.stringMatching(/missed 10,004 spans \(0 arrived\): .*timed out/)]);
  expect(requests).toHaveLength(1);
});

test.each([
  ['OTEL_EXPORTER_OTLP_ENDPOINT', 'secret:4318'],
  ['OTEL_EXPORTER_OTLP_HEADERS', 'Authorization: Bearer secret'],
  ['OTEL_EXPORTER_OTLP_HEADERS', 'key=secret%0A'],
  ['OTEL_EXPORTER_OTLP_TIMEOUT', '5s'],
  ['OTEL_EXPORTER_OTLP_COMPRESSION', 'zip'],
  ['OTEL_EXPORTER_OTLP_CERTIFICATE', 'missing.pem'],
  ['OTEL_RESOURCE_ATTRIBUTES', 'share=100%'],
])('%s=%s is refused by name, without showing a secret', async (name, value) => {
  const { url } = await startCollector();
  const error = await checkTracerSettings({ OTEL_EXPORTER_OTLP_ENDPOINT: url, [name]: value }).catch(
    (thrown) => thrown,
  );
  expect(error).toBeInstanceOf(ConfigError);
  expect(error.message).toContain(name);
  expect(error.message).not.toContain('secret');
});
