import { readFileSync, statSync } from 'node:fs';
import { inflateRawSync } from 'node:zlib';
import { Decompress } from 'fzstd';
import { ConfigError, describeError } from '../base/error.ts';
import { largestWindow } from './zstandard-frames.ts';

const MB = 2 ** 20;
const MAX_ARCHIVE_MB = 1024;
const MAX_MEMBER_MB = 256;
const MAX_UNPACKED_MB = 8192;
/** The zstd program's own. */
const MAX_WINDOW_MB = 128;

const DIRECTORY_END = Buffer.from('PK\x05\x06', 'latin1');
const DIRECTORY_ENTRY = 0x02014b50;

/** By zip's number for the method. None gives much more than `size` bytes. */
const UNPACKERS = new Map<number, (packed: Buffer, size: number) => Buffer>([
  [0, (packed) => packed],
  [8, (packed, size) => inflateRawSync(packed, { maxOutputLength: size + 1 })],
  [93, unpackZstandard],
]);

export interface Member {
  name: string;
  /** Unpacks it, in memory, to no more than its stated size. */
  read(): Buffer;
}

/** The members of a zip archive. The directory is read here because zip libraries do not pass Zstandard on. */
export function openArchive(path: string, file: string): Member[] {
  const refuse = (message: string) => new ConfigError([{ file, message }]);
  const guarded = <T>(work: () => T): T => {
    try {
      return work();
    } catch (error) {
      throw error instanceof ConfigError ? error : refuse(`is a damaged zip archive: ${describeError(error)}`);
    }
  };
  if (statSync(path).size > MAX_ARCHIVE_MB * MB)
    throw refuse(`is larger than the limit of ${MAX_ARCHIVE_MB} MB for an archive`);
  const bytes = readFileSync(path);
  const entries = guarded(() => readDirectory(bytes));
  if (
    entries.some(({ size }) => size > MAX_MEMBER_MB * MB) ||
    entries.reduce((sum, { size }) => sum + size, 0) > MAX_UNPACKED_MB * MB
  ) {
    throw refuse(`unpacks to more than the limit of ${MAX_MEMBER_MB} MB for a member, or ${MAX_UNPACKED_MB} MB in all`);
  }
  return entries.map(({ name, method, size, packed }) => ({
    name,
    read: () =>
      guarded(() => {
        const unpack = UNPACKERS.get(method);
        if (!unpack) throw refuse(`uses the zip method ${method}, which cannot be read`);
        const unpacked = unpack(packed, size);
        if (unpacked.length !== size) throw new Error(`${name} is not of its stated size`);
        return unpacked;
      }),
  }));
}

/** Node's own decoder is missing from Node 20. Inspect writes a large member as several frames. */
function unpackZstandard(packed: Buffer, size: number): Buffer {
  // The decoder has no limit of its own, and moves its whole window after each block.
  if (largestWindow(packed) > MAX_WINDOW_MB * MB)
    throw new Error(`its Zstandard window is over the limit of ${MAX_WINDOW_MB} MB`);
  const unpacked = Buffer.allocUnsafe(size);
  let filled = 0;
  const decoder = new Decompress((block) => {
    if (filled + block.length > size) throw new Error('a member is larger than its stated size');
    unpacked.set(block, filled);
    filled += block.length;
  });
  decoder.push(packed, true);
  return unpacked.subarray(0, filled);
}

/** Offsets are those of PKWARE's APPNOTE.TXT, sections 4.3.7, 4.3.12 and 4.3.16. A later entry replaces its namesake. */
function readDirectory(bytes: Buffer) {
  const end = bytes.lastIndexOf(DIRECTORY_END);
  if (end < 0) throw new Error('its directory is missing, as in a file that was cut short');
  const entries = new Map<string, { name: string; method: number; size: number; packed: Buffer }>();
  let at = bytes.readUInt32LE(end + 16);
  while (bytes.readUInt32LE(at) === DIRECTORY_ENTRY) {
    const nameEnd = at + 46 + bytes.readUInt16LE(at + 28);
    const name = bytes.toString('utf8', at + 46, nameEnd);
    const header = bytes.readUInt32LE(at + 42);
    const start = header + 30 + bytes.readUInt16LE(header + 26) + bytes.readUInt16LE(header + 28);
    const packed = bytes.subarray(start, start + bytes.readUInt32LE(at + 20));
    entries.set(name, { name, method: bytes.readUInt16LE(at + 10), size: bytes.readUInt32LE(at + 24), packed });
    at = nameEnd + bytes.readUInt16LE(at + 30) + bytes.readUInt16LE(at + 32);
  }
  if (at + 100 < end) throw new Error('its directory breaks off');
  return [...entries.values()];
}
