const FRAME_MAGIC = 0xfd2fb528;
const SKIPPABLE_MAGIC = 0x184d2a50;
const RLE_BLOCK = 1;

/** The most memory, in bytes, that any frame's header asks of a decoder. The layout is in RFC 8878, section 3.1. */
export function largestWindow(packed: Buffer): number {
  let largest = 0;
  let at = 0;
  while (at < packed.length) {
    const magic = packed.readUInt32LE(at);
    if (magic >>> 4 === SKIPPABLE_MAGIC >>> 4) {
      at += 8 + packed.readUInt32LE(at + 4);
      continue;
    }
    if (magic !== FRAME_MAGIC) throw new Error('a member is not Zstandard data');
    const flags = packed.readUInt8(at + 4);
    const isSingleSegment = (flags & 0x20) !== 0;
    const sizeBytes = flags >> 6 ? 1 << (flags >> 6) : Number(isSingleSegment);
    const sizeAt = at + (isSingleSegment ? 5 : 6) + ((1 << (flags & 3)) >> 1);
    // A single segment has no window of its own: it needs room for all of its content.
    const window = isSingleSegment
      ? packed.subarray(sizeAt, sizeAt + sizeBytes).reduceRight((size, byte) => size * 256 + byte, 0)
      : windowSize(packed.readUInt8(at + 5));
    largest = Math.max(largest, window);
    at = endOfBlocks(packed, sizeAt + sizeBytes) + (flags & 4 ? 4 : 0);
  }
  return largest;
}

function windowSize(descriptor: number): number {
  return 2 ** (10 + (descriptor >> 3)) * (1 + (descriptor & 7) / 8);
}

function endOfBlocks(packed: Buffer, start: number): number {
  let at = start;
  for (let isLast = false; !isLast; ) {
    const header = packed.readUIntLE(at, 3);
    isLast = (header & 1) === 1;
    at += 3 + (((header >> 1) & 3) === RLE_BLOCK ? 1 : header >> 3);
  }
  return at;
}
