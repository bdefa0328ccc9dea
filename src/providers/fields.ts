import { textOf } from '../base/fields.ts';
import type { JsonObject } from '../base/json/json.ts';

export { jsonOrText, listOf, objectOf, objectsOf, textOf } from '../base/fields.ts';

export function countOf(value: unknown): number | undefined {
  return typeof value === 'number' && value >= 0 ? value : undefined;
}

/** The `field` of every part of one type, joined. */
export function joinParts(parts: readonly JsonObject[], type: string, field: string, separator = ''): string {
  return parts.flatMap((part) => (part.type === type && textOf(part[field])) || []).join(separator);
}
