import { longInteger } from '../../base/json/integers.ts';
import type { Json, JsonObject } from '../../base/json/json.ts';
import { listOf, objectOf, objectsOf, textOf } from '../../providers/fields.ts';

export interface Span {
  traceId: string;
  id: string;
  parentId: string;
  name: string;
  /** Epoch milliseconds. */
  from: number | undefined;
  at: number | undefined;
  attributes: JsonObject;
  events: { name: string; attributes: JsonObject }[];
  /** The message of a span that failed. */
  error: string | undefined;
}

/** Grafana Tempo says `batches`, and some writers keep protobuf's own field names. */
export function resourcesOf(request: JsonObject): Json | undefined {
  return request.resourceSpans ?? request.resource_spans ?? request.batches ?? objectOf(request.trace).resourceSpans;
}

export function rawSpans(request: JsonObject): JsonObject[] {
  return objectsOf(resourcesOf(request))
    .flatMap((resource) =>
      objectsOf(resource.scopeSpans ?? resource.scope_spans ?? resource.instrumentationLibrarySpans),
    )
    .flatMap((scope) => objectsOf(scope.spans));
}

export const traceIdOf = (span: JsonObject) => textOf(span.traceId ?? span.trace_id);

export function readSpan(span: JsonObject): Span {
  const { code, message } = objectOf(span.status);
  return {
    traceId: traceIdOf(span),
    id: textOf(span.spanId ?? span.span_id),
    parentId: textOf(span.parentSpanId ?? span.parent_span_id),
    name: textOf(span.name),
    from: millisecondsOf(span.startTimeUnixNano ?? span.start_time_unix_nano),
    at: millisecondsOf(span.endTimeUnixNano ?? span.end_time_unix_nano),
    attributes: attributesOf(span.attributes),
    events: objectsOf(span.events).map((event) => ({
      name: textOf(event.name),
      attributes: attributesOf(event.attributes),
    })),
    error: code === 2 || code === 'STATUS_CODE_ERROR' ? textOf(message) : undefined,
  };
}

function millisecondsOf(nanos: Json | undefined): number | undefined {
  const ms = typeof nanos === 'object' ? 0 : Number(nanos) / 1e6;
  return ms > 0 && ms < 1e14 ? ms : undefined;
}

function attributesOf(pairs: Json | undefined): JsonObject {
  return Object.fromEntries(objectsOf(pairs).map(({ key, value }) => [textOf(key), plainValue(value)]));
}

function plainValue(typed: Json | undefined): Json {
  const [kind = '', value = null] = Object.entries(objectOf(typed))[0] ?? [];
  if (kind.startsWith('array')) return listOf(objectOf(value).values).map(plainValue);
  if (kind.startsWith('kvlist')) return attributesOf(objectOf(value).values);
  return /^(int|double)/.test(kind) && typeof value === 'string' ? (longInteger(value) ?? Number(value)) : value;
}
