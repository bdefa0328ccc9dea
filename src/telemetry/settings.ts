import { parseKeyPairsIntoRecord } from '@opentelemetry/core';
import { ConfigError } from '../base/error.ts';
import type { Env } from '../core/run.ts';

/** One `OTEL_EXPORTER_OTLP_*` variable that is set. */
export interface ExporterVariable {
  name: string;
  value: string;
}

/** The variable for traces wins over the one for all signals. An empty one counts as unset. */
export function exporterVariable(env: Env, suffix: string): ExporterVariable | undefined {
  return [`OTEL_EXPORTER_OTLP_TRACES_${suffix}`, `OTEL_EXPORTER_OTLP_${suffix}`]
    .map((name) => ({ name, value: env[name]?.trim() ?? '' }))
    .find(({ value }) => value !== '');
}

const word = (value = '') => value.trim().toLowerCase();

/** Undefined when no collector is named, or when exporting is switched off. */
export function collectorEndpoint(env: Env): ExporterVariable | undefined {
  const isOff = word(env.OTEL_SDK_DISABLED) === 'true' || word(env.OTEL_TRACES_EXPORTER) === 'none';
  return isOff ? undefined : exporterVariable(env, 'ENDPOINT');
}

export function capturesContent(env: Env): boolean {
  return ['true', 'span_only', 'span_and_event'].includes(word(env.OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT));
}

/** `key=value,…`, percent-encoded. The error does not quote the value, which may be a secret. */
export function keyValuePairs(env: Env, name: string): Record<string, string> {
  const pairs = (env[name] ?? '').split(',').filter((pair) => pair.trim() !== '');
  return Object.fromEntries(
    pairs.map((pair, index) => {
      // The parser is made for baggage, where a semicolon would end the value.
      const [entry] = Object.entries(parseKeyPairsIntoRecord(pair.replaceAll(';', '%3B')));
      if (entry) return entry;
      if (/^\s*[^=\s]+\s*=\s*$/.test(pair)) return [pair.replace('=', '').trim(), ''];
      throw new ConfigError(`${name}: entry ${index + 1} is not key=value, with any comma or % percent-encoded`);
    }),
  );
}

export function resourceAttributes(env: Env, runId: string): Record<string, string> {
  const serviceName = env.OTEL_SERVICE_NAME?.trim();
  return {
    'service.name': 'retake',
    ...keyValuePairs(env, 'OTEL_RESOURCE_ATTRIBUTES'),
    ...(serviceName && { 'service.name': serviceName }),
    'retake.run.id': runId,
  };
}
