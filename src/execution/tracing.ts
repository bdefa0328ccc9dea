import { VERSION } from '../base/version.ts';
import type { Env } from '../core/run.ts';
import type { RunWriter } from '../store/writer.ts';
import type { RunTracer } from '../telemetry/tracer.ts';

interface TraceChoice {
  traces?: boolean | undefined;
}

/** Throws `ConfigError` for bad settings, so that no run folder is made for them. */
export async function checkTracing({ traces }: TraceChoice, env: Env): Promise<void> {
  if (traces !== false) await (await import('../telemetry/tracer.ts')).checkTracerSettings(env);
}

/** With `traces: false` there is no tracer, and OpenTelemetry is never loaded. */
export async function tracerFor(writer: RunWriter, { traces }: TraceChoice, env: Env): Promise<RunTracer | undefined> {
  if (traces === false) return undefined;
  const { openTracer } = await import('../telemetry/tracer.ts');
  return openTracer({ write: writer.addTrace, env, runId: writer.manifest.id, version: VERSION });
}
