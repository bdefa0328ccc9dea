import { isRecord } from '../../base/json/json.ts';
import type { RawMedia } from '../../core/media-input.ts';

/**
 * What a tool returned, if it holds `{ image: BYTES }` or `{ document: BYTES }`, alone or in a list. Bytes have no
 * useful JSON form, so no ordinary result is mistaken for these. `asText` is for the list's other items.
 */
export function returnedParts(value: unknown, asText: (item: unknown) => string): (string | RawMedia)[] | undefined {
  const items: unknown[] = Array.isArray(value) ? value : [value];
  if (!items.some(mediaOf)) return undefined;
  return items.flatMap((item) => {
    const media = mediaOf(item);
    if (!media) return asText(item);
    const { [media.type]: _bytes, name: _name, ...others } = item as Record<string, unknown>;
    return Object.keys(others).length > 0 ? [media, ...(returnedParts(others, asText) ?? [asText(others)])] : media;
  });
}

function mediaOf(item: unknown): RawMedia | undefined {
  if (!isRecord(item)) return undefined;
  for (const type of ['image', 'document'] as const) {
    const given = item[type];
    const bytes = given instanceof Uint8Array ? new Uint8Array(given).buffer : given;
    if (bytes instanceof ArrayBuffer)
      return { type, bytes, name: item.name === undefined ? undefined : String(item.name) };
  }
  return undefined;
}
