import { appendFileSync, closeSync, openSync, readSync, truncateSync } from 'node:fs';
import { replaceFile } from '../base/replace-file.ts';

const COPY_BYTES = 1024 * 1024;
const MAX_BYTES_PER_CHAR = 3;
const LINE_FEED = 0x0a;

/** A file that grows by whole lines, in batches. Nothing touches the disk before the first `flush` with a line. */
export interface LineFile {
  /** `order` is the line's place once the file is sorted; by default, its place of arrival. */
  add(line: string, order?: number): void;
  flush(): void;
  /** Puts flushed lines in their order, if they are not. Nothing may be added afterwards. */
  sort(): void;
}

export interface LineLocation {
  order: number;
  offset: number;
  bytes: number;
}

/** With `kept`, the file exists, and is first cut down to those lines. */
export function createLineFile(path: string, kept?: readonly LineLocation[]): LineFile {
  const places: LineLocation[] = [];
  const usual = Buffer.allocUnsafe(COPY_BYTES);
  let waiting = usual;
  let used = 0;
  let size = 0;
  let lastOrder = -1;
  for (const { order, bytes } of kept ?? []) {
    places.push({ order, offset: size, bytes });
    size += bytes;
  }
  if (kept?.every(({ offset }, index) => offset === places[index]?.offset)) truncateSync(path, size);
  else if (kept) replaceFile(path, readLocations(path, kept));
  return {
    add(line, order = lastOrder + 1) {
      const room = used + MAX_BYTES_PER_CHAR * line.length + 1;
      if (room > waiting.length) {
        const larger = Buffer.allocUnsafe(Math.max(room, 2 * waiting.length));
        waiting.copy(larger, 0, 0, used);
        waiting = larger;
      }
      const bytes = waiting.write(line, used) + 1;
      used += bytes;
      waiting[used - 1] = LINE_FEED;
      const last = places.at(-1);
      // Consecutive lines share one byte range, to save memory in a long run.
      if (last && lastOrder >= 0 && order === lastOrder + 1 && last.bytes < COPY_BYTES) last.bytes += bytes;
      else places.push({ order, offset: size, bytes });
      lastOrder = order;
      size += bytes;
    },
    flush() {
      if (used > 0) appendFileSync(path, waiting.subarray(0, used));
      waiting = usual;
      used = 0;
    },
    sort() {
      const sorted = places.toSorted((a, b) => a.order - b.order);
      if (sorted.some((place, index) => place !== places[index])) replaceFile(path, readLocations(path, sorted));
    },
  };
}

/** The bytes at `places`, in pieces that are valid only until the next is asked for. */
function* readLocations(path: string, places: readonly LineLocation[]): Generator<Buffer> {
  const buffer = Buffer.allocUnsafe(places.reduce((most, { bytes }) => Math.max(most, bytes), COPY_BYTES));
  const file = openSync(path, 'r');
  try {
    let used = 0;
    for (const { offset, bytes } of places) {
      if (used + bytes > buffer.length) {
        yield buffer.subarray(0, used);
        used = 0;
      }
      if (readSync(file, buffer, used, bytes, offset) < bytes) throw new Error(`${path} was cut short during the run`);
      used += bytes;
    }
    yield buffer.subarray(0, used);
  } finally {
    closeSync(file);
  }
}
