import { JsonTraceSerializer } from '@opentelemetry/otlp-transformer';
import { resourceFromAttributes } from '@opentelemetry/resources';
import { AlwaysOnSampler, BasicTracerProvider, type ReadableSpan } from '@opentelemetry/sdk-trace-node';
import type { Env } from '../core/run.ts';
import type { TrialRecord } from '../core/trial.ts';
import { capturesContent, collectorEndpoint, resourceAttributes } from './settings.ts';
import { traceTrial } from './trial-spans.ts';

export interface TracerOptions {
  /** Takes one OTLP JSON export request per trial, without a newline. */
  write: (line: string) => void;
  env: Env;
  runId: string;
  version: string;
}

export interface RunTracer {
  /** Secrets must be gone from the record already. */
  trace(record: TrialRecord): void;
  /** A promise while a collector lags behind. Wait for it before tracing more; it never rejects. */
  drained(): Promise<void> | undefined;
  /** Sends what is left, and returns warnings. */
  close(): Promise<string[]>;
}

/** Set explicitly, so that no `OTEL_*_LIMIT` variable drops a grade or truncates an attribute's JSON. */
const NO_LIMITS = {
  attributeCountLimit: Infinity,
  attributeValueLengthLimit: Infinity,
  eventCountLimit: Infinity,
  attributePerEventCountLimit: Infinity,
};

/** The provider is never registered, so a host program's tracing is left alone. Throws `ConfigError` on bad settings. */
export async function openTracer({ write, env, runId, version }: TracerOptions): Promise<RunTracer> {
  const resource = resourceAttributes(env, runId);
  const collector = await collectorFor(env);
  const withContent = capturesContent(env);
  const decoder = new TextDecoder();
  let spans: ReadableSpan[] = [];

  const tracer = new BasicTracerProvider({
    resource: resourceFromAttributes(resource),
    sampler: new AlwaysOnSampler(),
    spanLimits: NO_LIMITS,
    // Spans are collected as they start, so that parents come before their children.
    spanProcessors: [{ onStart: (span) => spans.push(span), onEnd() {}, async forceFlush() {}, async shutdown() {} }],
  }).getTracer('retake-evals', version);

  return {
    trace(record) {
      spans = [];
      traceTrial(tracer, record, withContent);
      const line = decoder.decode(JsonTraceSerializer.serializeRequest(spans));
      write(line);
      collector?.add(spans, line.length);
    },
    drained: () => collector?.drained(),
    close: async () => (await collector?.close()) ?? [],
  };
}

/** Throws the `ConfigError` that `openTracer` would, for a caller that has yet to make the run's folder. */
export async function checkTracerSettings(env: Env): Promise<void> {
  resourceAttributes(env, '');
  await (await collectorFor(env))?.close();
}

async function collectorFor(env: Env) {
  const endpoint = collectorEndpoint(env);
  return endpoint && (await import('./collector.ts')).openCollector(endpoint, env);
}
