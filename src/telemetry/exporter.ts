import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { validateHeaderName, validateHeaderValue } from 'node:http';
import { connect } from 'node:net';
import { urlToHttpOptions } from 'node:url';
import { context, ROOT_CONTEXT } from '@opentelemetry/api';
import { type ExportResult, suppressTracing } from '@opentelemetry/core';
import { OTLPExporterError } from '@opentelemetry/otlp-exporter-base';
import { createOtlpHttpExportDelegate, httpAgentFactoryFromOptions } from '@opentelemetry/otlp-exporter-base/node-http';
import {
  type IExportTracePartialSuccess,
  JsonTraceSerializer,
  ProtobufTraceSerializer,
  TraceExporterMetricsHelper,
} from '@opentelemetry/otlp-transformer';
import type { ReadableSpan } from '@opentelemetry/sdk-trace-node';
import { ConfigError, describeError } from '../base/error.ts';
import type { Env } from '../core/run.ts';
import { type ExporterVariable, exporterVariable, keyValuePairs } from './settings.ts';

export interface ExportFailure {
  missed: number;
  cause: string;
  /** False when the collector answered, and refused only this batch. */
  isDown: boolean;
}

export interface Exporter {
  /** Safe to print: a path or query may hold a key. */
  origin: string;
  /** One batch at a time. Never rejects. */
  send(spans: ReadableSpan[]): Promise<ExportFailure | undefined>;
  close(): Promise<void>;
}

const DEFAULT_TIMEOUT_MS = 5000;

/**
 * The SDK's OTLP/HTTP exporter, put together from its parts. The ready-made one mixes in `process.env`, and so would
 * send a host program's own collector key to whatever endpoint `env` names.
 */
export function createExporter(endpoint: ExporterVariable, env: Env): Exporter {
  const url = tracesUrl(endpoint);
  const isJson = oneOf(env, 'PROTOCOL', ['http/protobuf', 'http/json']) === 'http/json';
  const serializer = isJson ? JsonTraceSerializer : ProtobufTraceSerializer;
  const headers = { ...readHeaders(env), 'content-type': isJson ? 'application/json' : 'application/x-protobuf' };
  const timeoutMillis = readTimeout(env);
  let partial: IExportTracePartialSuccess | undefined;
  let isUp = false;

  const delegate = createOtlpHttpExportDelegate(
    {
      url: url.href,
      headers: async () => ({ ...headers }),
      timeoutMillis,
      concurrencyLimit: Infinity,
      compression: oneOf(env, 'COMPRESSION', ['none', 'gzip']),
      agentFactory: httpAgentFactoryFromOptions({ keepAlive: true, ...readCertificates(env) }),
    },
    {
      serializeRequest: serializer.serializeRequest,
      deserializeResponse(data) {
        const response = serializer.deserializeResponse(data);
        partial = response.partialSuccess;
        return response;
      },
    },
    isJson ? 'otlp_http_json_span_exporter' : 'otlp_http_span_exporter',
    TraceExporterMetricsHelper,
    undefined,
  );

  async function post(spans: ReadableSpan[]): Promise<IExportTracePartialSuccess | undefined> {
    if (!isUp) await knock(url, timeoutMillis);
    partial = undefined;
    const { error } = await new Promise<ExportResult>((resolve) => delegate.export(spans, resolve));
    if (error) throw error;
    return partial;
  }

  async function send(spans: ReadableSpan[]): Promise<ExportFailure | undefined> {
    try {
      // A host that instruments its HTTP calls should not get a span for each of our exports.
      const answer = await context.with(suppressTracing(ROOT_CONTEXT), () => post(spans));
      const missed = Math.min(Number(answer?.rejectedSpans), spans.length);
      isUp = true;
      return missed > 0 ? { missed, cause: 'it rejected part of a batch', isDown: false } : undefined;
    } catch (error) {
      const status = error instanceof OTLPExporterError ? error.code : undefined;
      isUp = status !== undefined;
      return { missed: spans.length, cause: isUp ? `HTTP ${status}` : describeError(error), isDown: !isUp };
    }
  }

  return { origin: url.origin, send, close: () => delegate.shutdown() };
}

/** Fails at once where nothing listens. The exporter would go on retrying for seconds, and cannot be stopped. */
async function knock(url: URL, timeoutMs: number): Promise<void> {
  const port = Number(url.port) || (url.protocol === 'https:' ? 443 : 80);
  const socket = connect({ host: urlToHttpOptions(url).hostname ?? '', port, timeout: timeoutMs });
  // After a long stretch of work the timer fires first, so the connection gets one more turn to be heard of.
  socket.on('timeout', () => setImmediate(() => socket.destroy(new Error('the connection timed out'))));
  await once(socket, 'connect');
  socket.destroy();
}

function tracesUrl({ name, value }: ExporterVariable): URL {
  if (!/^https?:\/\//i.test(value) || !URL.canParse(value)) {
    throw new ConfigError(`${name} must be an http:// or https:// URL, such as http://localhost:4318`);
  }
  const url = new URL(value);
  if (name === 'OTEL_EXPORTER_OTLP_ENDPOINT') url.pathname = url.pathname.replace(/\/?$/, '/v1/traces');
  return url;
}

/** The first choice is the default. */
function oneOf<T extends string>(env: Env, suffix: string, choices: [T, ...T[]]): T {
  const variable = exporterVariable(env, suffix);
  if (!variable) return choices[0];
  const choice = choices.find((candidate) => candidate === variable.value.toLowerCase());
  if (choice) return choice;
  const hint = variable.value === 'grpc' ? ". Collectors take these on port 4318, beside gRPC's 4317" : '';
  throw new ConfigError(`${variable.name}=${variable.value} is not supported: use ${choices.join(' or ')}${hint}`);
}

function readHeaders(env: Env): Record<string, string> {
  const headers: Record<string, string> = {};
  for (const variable of ['OTEL_EXPORTER_OTLP_HEADERS', 'OTEL_EXPORTER_OTLP_TRACES_HEADERS']) {
    for (const [name, value] of Object.entries(keyValuePairs(env, variable))) {
      try {
        validateHeaderName(name);
        validateHeaderValue(name, value);
      } catch {
        throw new ConfigError(`${variable} holds a character that an HTTP header cannot: write name=value,name=value`);
      }
      headers[name.toLowerCase()] = value;
    }
  }
  return headers;
}

function readTimeout(env: Env): number {
  const variable = exporterVariable(env, 'TIMEOUT');
  if (!variable) return DEFAULT_TIMEOUT_MS;
  if (/^[1-9]\d{0,8}$/.test(variable.value)) return Number(variable.value);
  throw new ConfigError(`${variable.name}=${variable.value} must be a whole number of milliseconds above 0`);
}

function readCertificates(env: Env): Record<'ca' | 'cert' | 'key', Buffer | undefined> {
  function read(suffix: string): Buffer | undefined {
    const variable = exporterVariable(env, suffix);
    try {
      return variable && readFileSync(variable.value);
    } catch (error) {
      throw new ConfigError(`${variable?.name}: ${describeError(error)}`);
    }
  }
  return { ca: read('CERTIFICATE'), cert: read('CLIENT_CERTIFICATE'), key: read('CLIENT_KEY') };
}
