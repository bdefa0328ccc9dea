import { readFileSync } from 'node:fs';
import { validateHeaderName, validateHeaderValue } from 'node:http';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import { context, ROOT_CONTEXT } from '@opentelemetry/api';
import { suppressTracing } from '@opentelemetry/core';
import { JsonTraceSerializer, ProtobufTraceSerializer } from '@opentelemetry/otlp-transformer';
import type { ReadableSpan } from '@opentelemetry/sdk-trace-node';
import { ConfigError, describeError } from '../base/error.ts';
import { VERSION } from '../base/version.ts';
import type { Env } from '../core/run.ts';
import { BUSY, CollectorClient } from './post.ts';
import { type ExporterVariable, exporterVariable, keyValuePairs } from './settings.ts';

export interface ExportFailure {
  missed: number;
  cause: string;
  /** False when the collector answered, and refused only this batch. */
  isDown: boolean;
}

export interface Exporter {
  /** The endpoint without its path and query, which may hold a key. Safe to print. */
  origin: string;
  /** One batch at a time. Never rejects. */
  send(spans: ReadableSpan[]): Promise<ExportFailure | undefined>;
  close(): Promise<void>;
}

const DEFAULT_TIMEOUT_MS = 5000;

/**
 * Sends the SDK's serialised spans over OTLP/HTTP. The SDK's own exporter also reads `process.env`, and so would send
 * a host program's collector key to whatever endpoint `env` names.
 */
export function createExporter(endpoint: ExporterVariable, env: Env): Exporter {
  const url = tracesUrl(endpoint);
  const isJson = oneOf(env, 'PROTOCOL', ['http/protobuf', 'http/json']) === 'http/json';
  const isGzip = oneOf(env, 'COMPRESSION', ['none', 'gzip']) === 'gzip';
  const serializer = isJson ? JsonTraceSerializer : ProtobufTraceSerializer;
  const headers = {
    'user-agent': `retake-evals/${VERSION}`,
    ...readHeaders(env),
    'content-type': isJson ? 'application/json' : 'application/x-protobuf',
    ...(isGzip && { 'content-encoding': 'gzip' }),
  };
  const client = new CollectorClient(url, headers, readTimeout(env), readCertificates(env));

  function rejectedIn(answer: Buffer): number {
    try {
      return Number(serializer.deserializeResponse(answer).partialSuccess?.rejectedSpans ?? 0);
    } catch {
      // Some collectors answer success with a body that is not OTLP.
      return 0;
    }
  }

  async function send(spans: ReadableSpan[]): Promise<ExportFailure | undefined> {
    try {
      const request = serializer.serializeRequest(spans) as Uint8Array;
      const sent = isGzip ? await promisify(gzip)(request) : request;
      // A host that instruments its HTTP calls should not get a span for each of our exports.
      const { status, body } = await context.with(suppressTracing(ROOT_CONTEXT), () => client.post(sent));
      if (status > 299) return { missed: spans.length, cause: `HTTP ${status}`, isDown: BUSY.includes(status) };
      const missed = Math.min(rejectedIn(body), spans.length);
      return missed > 0 ? { missed, cause: 'it rejected part of a batch', isDown: false } : undefined;
    } catch (error) {
      return { missed: spans.length, cause: describeError(error), isDown: true };
    }
  }

  return { origin: url.origin, send, close: async () => client.close() };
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
  throw new ConfigError(`${variable.name}=${variable.value} is not supported: use ${choices.join(' or ')}`);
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
