import { createReadStream } from 'node:fs';
import { ConfigError, describeError } from './error.ts';
import { parseJson } from './json/json.ts';

export interface Line {
  /** Without the line feed. */
  bytes: Buffer;
  /** Counted from 1. */
  number: number;
  /** In bytes, from the start of the file. */
  offset: number;
  /** False for a last line with no line feed, which a writer may not have finished. */
  isEnded: boolean;
}

const LINE_FEED = 10;
const CHUNK_BYTES = 256 * 1024;

/** A file's lines, one in memory at a time. Throws `ConfigError`, naming the file as `shownAs`, if it cannot be read. */
export async function* readLines(path: string, shownAs = path): AsyncGenerator<Line> {
  let head: Buffer[] = [];
  let number = 1;
  let offset = 0;
  try {
    for await (const chunk of createReadStream(path, { highWaterMark: CHUNK_BYTES }) as AsyncIterable<Buffer>) {
      let start = 0;
      for (let end = chunk.indexOf(LINE_FEED); end >= 0; end = chunk.indexOf(LINE_FEED, start)) {
        const tail = chunk.subarray(start, end);
        const bytes = head.length > 0 ? Buffer.concat([...head, tail]) : tail;
        yield { bytes, number: number++, offset, isEnded: true };
        head = [];
        offset += bytes.length + 1;
        start = end + 1;
      }
      if (start < chunk.length) head.push(chunk.subarray(start));
    }
  } catch (error) {
    throw new ConfigError([{ file: shownAs, message: `cannot be read: ${describeError(error)}` }]);
  }
  if (head.length > 0) yield { bytes: Buffer.concat(head), number, offset, isEnded: false };
}

const utf8 = new TextDecoder('utf-8', { fatal: true });

/** The JSON value in `bytes`, or undefined if they are blank. Throws when they are not UTF-8 or not JSON. */
export function parseJsonBytes(bytes: Uint8Array): unknown {
  const text = utf8.decode(bytes);
  return text.trim() ? parseJson(text) : undefined;
}

export interface JsonLinesOptions {
  /** The file's name in errors. */
  shownAs?: string;
  /** Called for an incomplete last line, which is then skipped. Without this callback, such a line is an error. */
  onTorn?: (line: number) => void;
}

/** The values of a JSONL file. Blank lines are skipped; a line that is not JSON is a `ConfigError` with its number. */
export async function* readJsonLines(
  path: string,
  { shownAs = path, onTorn }: JsonLinesOptions = {},
): AsyncGenerator<{ value: unknown; line: number }> {
  for await (const { bytes, number: line, isEnded } of readLines(path, shownAs)) {
    let value: unknown;
    try {
      value = parseJsonBytes(bytes);
    } catch (error) {
      if (!isEnded && onTorn) return onTorn(line);
      throw new ConfigError([{ file: shownAs, line, message: `not valid JSON: ${describeError(error)}` }]);
    }
    if (value !== undefined) yield { value, line };
  }
}
