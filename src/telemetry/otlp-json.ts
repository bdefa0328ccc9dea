import type { Attributes, HrTime } from '@opentelemetry/api';
import type { ReadableSpan, TimedEvent } from '@opentelemetry/sdk-trace-node';
import { stringifyJson } from '../base/json/json.ts';

/** Sampled, and known to have no remote parent. */
const SPAN_FLAGS = 0x101;
const MAX_REMEMBERED_VALUES = 256;
const MAX_REMEMBERED_CHARS = 100;

/**
 * Writes spans as one OTLP JSON export request, without first building an object for every attribute as the SDK's
 * serialiser does. It covers what our spans hold: one resource and scope, no links, nothing dropped.
 */
export function createSerialiser(
  resource: Attributes,
  scope: { name: string; version: string },
): (spans: readonly ReadableSpan[]) => string {
  // Most attributes take few values in a run, so their text is kept.
  const remembered = new Map<string, { head: string; texts: Map<unknown, string> }>();

  function attributeJson(key: string, value: unknown): string {
    let known = remembered.get(key);
    if (!known) {
      known = { head: `{"key":${stringifyJson(key)},"value":`, texts: new Map() };
      remembered.set(key, known);
    }
    const kept = known.texts.get(value);
    if (kept) return kept;
    const json = valueJson(value);
    if (known.texts.size >= MAX_REMEMBERED_VALUES || json.length > MAX_REMEMBERED_CHARS) return `${known.head}${json}}`;
    // Joining makes one flat string, which is quicker to copy than its pieces.
    const text = [known.head, json, '}'].join('');
    known.texts.set(value, text);
    return text;
  }

  function attributesJson(attributes: Attributes = {}): string {
    let json = '';
    for (const key in attributes) json += (json && ',') + attributeJson(key, attributes[key]);
    return json;
  }

  function eventJson({ name, time, attributes }: TimedEvent): string {
    return `{"name":${stringifyJson(name)},"timeUnixNano":"${nanos(time)}","attributes":[${attributesJson(attributes)}]}`;
  }

  function spanJson(span: ReadableSpan): string {
    const { traceId, spanId } = span.spanContext();
    const parent = span.parentSpanContext ? `,"parentSpanId":"${span.parentSpanContext.spanId}"` : '';
    const events = span.events.length > 0 ? `,"events":[${listJson(span.events, eventJson)}]` : '';
    const status = span.status.code ? stringifyJson(span.status) : '{"code":0}';
    // OTLP counts kinds from 1.
    return `{"traceId":"${traceId}","spanId":"${spanId}"${parent},"name":${stringifyJson(span.name)},"kind":${span.kind + 1},"startTimeUnixNano":"${nanos(span.startTime)}","endTimeUnixNano":"${nanos(span.endTime)}","attributes":[${attributesJson(span.attributes)}]${events},"status":${status},"flags":${SPAN_FLAGS}}`;
  }

  const head = `{"resourceSpans":[{"resource":{"attributes":[${attributesJson(resource)}]},"scopeSpans":[{"scope":${stringifyJson(scope)},"spans":[`;
  return (spans) => `${head}${listJson(spans, spanJson)}]}]}]}`;
}

/** Unlike `join`, this copies no text, so that a line is copied once, when it is written. */
function listJson<T>(items: readonly T[], itemJson: (item: T) => string): string {
  let json = '';
  for (const item of items) json += (json && ',') + itemJson(item);
  return json;
}

function valueJson(value: unknown): string {
  if (Array.isArray(value)) return `{"arrayValue":{"values":[${listJson(value, valueJson)}]}}`;
  if (typeof value === 'boolean') return `{"boolValue":${value}}`;
  if (typeof value === 'string') return `{"stringValue":${stringifyJson(value)}}`;
  return Number.isInteger(value) ? `{"intValue":${value}}` : `{"doubleValue":${stringifyJson(value)}}`;
}

function nanos(time: HrTime): string {
  return time[0] + String(time[1]).padStart(9, '0');
}
