import { isUtf8 } from 'node:buffer';
import { statSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { ConfigError, describeError, type Problem } from '../base/error.ts';
import { isRecord, type JsonObject, parseJson } from '../base/json/json.ts';
import { type Line, parseJsonBytes, readLines } from '../base/lines.ts';
import { readTextFile } from '../base/text-file.ts';
import type { Log, LogRecord, LogTable } from '../core/importer.ts';
import { openArchive } from './archive.ts';

/** Near the longest string that Node can hold. JSONL is streamed, and has no such limit. */
const MAX_DOCUMENT_MB = 480;
const HEAD_RECORDS = 20;

/** Stands for a line that could not be read. */
const BROKEN = { type: 'broken line' };

export interface LogServices {
  warn(problem: Problem): void;
  /** Whether the user asked for this file too. */
  isChosen(path: string): boolean;
  parseTable(text: string, columns: readonly string[]): LogTable;
}

type Parsed = { line?: number; value?: unknown; damage?: string };

interface Content {
  values(): Iterable<Parsed> | AsyncIterable<Line>;
  /** Holds nothing of the file in memory. */
  isStreamed?: boolean;
  text?: string;
  damage?: string;
}

export async function openLog(path: string, name: string, services: LogServices): Promise<Log> {
  const head: JsonObject[] = [];
  const log = createLog({ path, name, head }, await contentOf(path, name), services);
  for await (const { value } of log.records({ quiet: true })) if (head.push(value) === HEAD_RECORDS) break;
  return log;
}

function reopener(path: string, name: string, isStreamed: boolean, services: LogServices): () => Promise<Log> {
  if (!isStreamed) return () => openLog(path, name, services);
  return async () => createLog({ path, name, head: [] }, streamedContent(path, name), services);
}

function createLog(
  { path, name, head }: Pick<Log, 'path' | 'name' | 'head'>,
  content: Content,
  services: LogServices,
): Log {
  const unknownTypes = new Set<string>();
  const log: Log = {
    path,
    name,
    head,
    damage: content.damage,
    isChosen: services.isChosen,
    records: (options = {}) => recordsOf(content, log, options),
    table: (columns) => (content.text && !content.damage ? services.parseTable(content.text, columns) : undefined),
    open: (other) => openLog(other, join(dirname(name), relative(dirname(path), other)), services),
    reopener: () => reopener(path, name, content.isStreamed ?? false, services),
    warn: (message, line) => services.warn({ file: name, line, message }),
    unknownType(type, line) {
      if (type === BROKEN.type) return;
      const shown = typeof type === 'string' ? `of the unknown type "${type}"` : 'of no known type';
      if (!unknownTypes.has(shown)) log.warn(`records ${shown} are left out`, line);
      unknownTypes.add(shown);
    },
    refuse: (message, line) => new ConfigError([{ file: name, line, message }]),
  };
  return log;
}

async function contentOf(path: string, name: string): Promise<Content> {
  for await (const line of readLines(path, name)) {
    if (line.bytes.toString('latin1', 0, 4) === 'PK\x03\x04') return archiveContent(path, name);
    const first = parseLine(line);
    if (first.damage) break;
    if (first.value === undefined) continue;
    // A document on one line is often large, so it is not parsed again.
    const isWhole = line.bytes.length + 2 >= statSync(path).size;
    return isWhole ? heldContent(first) : streamedContent(path, name);
  }
  const text = readTextFile(path, name, { maxMb: MAX_DOCUMENT_MB });
  const whole = attempt(() => parsePythonJson(text));
  if (!whole.damage) return heldContent(whole);
  return { values: () => textLines(text), text, damage: /^\s*[[{]/.test(text) ? whole.damage : undefined };
}

const heldContent = (parsed: Parsed): Content => ({ values: () => [parsed] });
const streamedContent = (path: string, name: string): Content => ({
  values: () => readLines(path, name),
  isStreamed: true,
});

/** Only Inspect writes archives. An unfinished one has no header yet, so the start of its journal is read instead. */
function archiveContent(path: string, name: string): Content {
  const members = openArchive(path, name);
  const header = ['header.json', '_journal/start.json'].flatMap((wanted) =>
    members.filter((member) => member.name === wanted),
  );
  const samples = members.filter((member) => /^samples\/.+\.json$/.test(member.name));
  return {
    *values() {
      for (const member of [...header.slice(0, 1), ...samples]) {
        const bytes = member.read();
        const parsed = attempt(() => parsePythonJson(bytes.toString()));
        if (parsed.damage)
          throw new ConfigError([{ file: name, message: `${member.name} is not valid JSON: ${parsed.damage}` }]);
        yield parsed;
      }
    },
  };
}

/** Python writes NaN and Infinity bare, as Inspect does for a metric of no samples. */
function parsePythonJson(text: string): unknown {
  try {
    return parseJson(text);
  } catch (error) {
    if (!/[:,[]\s*(NaN|-?Infinity)\s*[,}\]]/.test(text)) throw error;
    return parseJson(
      text.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|NaN|-?Infinity/g, (token) => (token[0] === '"' ? token : 'null')),
    );
  }
}

function attempt(parse: () => unknown, line?: number): Parsed {
  try {
    return { line, value: parse() };
  } catch (error) {
    return { line, damage: describeError(error) };
  }
}

function parseLine({ bytes, number }: Line): Parsed {
  const parsed = attempt(() => parseJsonBytes(bytes), number);
  return parsed.damage && isUtf8(bytes) ? attempt(() => parsePythonJson(bytes.toString()), number) : parsed;
}

function* textLines(text: string): Generator<Parsed> {
  // The inner lines of a broken document that was laid out for reading are no records.
  if (/^\s*[[{]\s*\n/.test(text)) return;
  for (const [index, line] of text.split('\n').entries()) {
    if (line.trim()) yield attempt(() => parseJson(line), index + 1);
  }
}

async function* recordsOf(
  content: Content,
  log: Log,
  { strict = false, quiet = false, keepPlace = false },
): AsyncGenerator<LogRecord> {
  let broken: Parsed | undefined;
  for await (const next of content.values()) {
    const parsed = 'bytes' in next ? parseLine(next) : next;
    if (!parsed.damage && parsed.value === undefined) continue;
    if (parsed.damage && strict) throw brokenTrial(log, parsed);
    if (broken && !quiet) log.warn(`the line is not valid JSON, and is left out: ${broken.damage}`, broken.line);
    broken = parsed.damage ? parsed : undefined;
    if (broken && keepPlace) yield { value: BROKEN, line: parsed.line, damage: parsed.damage };
    if (broken) continue;
    for (const value of flatten(parsed.value)) {
      if (isRecord(value)) yield { value: value as JsonObject, line: parsed.line };
      else if (strict) throw log.refuse('a record must be a JSON object', parsed.line);
      else if (keepPlace) yield { value: {}, line: parsed.line };
      else if (!quiet) log.unknownType(undefined, parsed.line);
    }
  }
  if (broken && !quiet)
    log.warn(`the last line was cut short or is broken, and is left out: ${broken.damage}`, broken.line);
}

/** Leaving the line out would drop a trial from every count, and let the rest pass without it. */
export function brokenTrial(log: Log, { damage, line }: Pick<LogRecord, 'damage' | 'line'>): ConfigError {
  return log.refuse(`not valid JSON: ${damage}. The line may be a trial; mend it or remove it`, line);
}

/** A list of messages is one record, `{ messages }`. Any other list stands for its items. */
function flatten(value: unknown): unknown[] {
  const asRecord = (item: unknown) =>
    Array.isArray(item) && item.some((message) => isRecord(message) && 'role' in message) ? { messages: item } : item;
  const record = asRecord(value);
  return Array.isArray(record) ? record.map(asRecord) : [record];
}
