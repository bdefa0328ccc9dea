import { extname } from 'node:path';
import { ConfigError, describeError, type Problem } from '../base/error.ts';
import { replaceNumbers } from '../base/json/integers.ts';
import { isRecord, MAX_DEPTH, parseJson } from '../base/json/json.ts';
import { readTextFile, type TextFileOptions } from '../base/text-file.ts';
import { showValue } from './explain.ts';
import { valueAt } from './field.ts';
import type { KeyPath, Source } from './findings.ts';
import type { Row } from './placeholders.ts';
import { keepSpelling } from './spelling.ts';
import { FENCED, parseYaml } from './yaml-values.ts';

export const MAX_ROW_PROBLEMS = 20;

export interface Dataset {
  source: Source;
  rows: readonly Row[];
  placeOf(index: number): KeyPath | number;
}

interface LineRows {
  rows: Row[];
  lines: number[];
  problems: Problem[];
}

/** `names` are the columns that the task uses, by which a table's header row is found. Throws `ConfigError`. */
export async function readDataset(
  source: Source,
  names: readonly string[],
  options: TextFileOptions = {},
): Promise<Dataset> {
  const { file, path } = source;
  const refuse = (message: string) => new ConfigError([{ file, line: 1, message }]);
  const format = extname(path).slice(1).toLowerCase();
  if (!/^(jsonl|ndjson|json|ya?ml|csv|tsv|txt)$/.test(format)) {
    throw refuse('a dataset must be a .jsonl, .json, .csv, .tsv or .yaml file');
  }
  // Loading the full set of encodings also gives `readTextFile` the East Asian ones.
  if (options.encoding && !(await import('@exodus/bytes/encoding.js')).normalizeEncoding(options.encoding)) {
    throw refuse(
      `its \`encoding\` must be a name such as windows-1252 or shift_jis, not ${showValue(options.encoding)}`,
    );
  }
  const text = readTextFile(path, file, options);
  if (text.startsWith('```')) throw refuse(FENCED.message);
  let dataset: Dataset;
  if (/^(json|ya?ml)$/.test(format)) {
    const { value, asWritten } = parseYaml(text, file);
    // An export often puts its rows under a key, beside a name or a version.
    const members = isRecord(value) ? Object.entries(value) : [];
    const at = members.flatMap(([key, member]) => (Array.isArray(member) && member.some(isRecord) ? key : []));
    if (at.length > 1) throw refuse(`holds several lists of rows (${at.join(', ')}); give the one to use its own file`);
    const rows = valueAt(value, at) ?? [];
    if (!Array.isArray(rows)) throw refuse(`a dataset must be a list of rows, not ${showValue(rows)}`);
    const odd = rows.findIndex((row) => !isRecord(row));
    if (odd >= 0) throw refuse(`row ${odd + 1}: ${notARow(rows[odd])}`);
    if (asWritten)
      for (const [index, row] of rows.entries()) keepSpelling(row, () => valueAt(asWritten(), [...at, index]));
    dataset = { source, rows, placeOf: (index) => [...at, index] };
  } else {
    const { rows, lines, problems }: LineRows = /json/.test(format)
      ? parseJsonLines(text)
      : (await import('./table.ts')).parseTable(text, names);
    if (problems.length > 0) {
      throw new ConfigError(problems.slice(0, MAX_ROW_PROBLEMS).map((problem) => ({ ...problem, file })));
    }
    dataset = { source, rows, placeOf: (index) => lines[index] ?? 1 };
  }
  if (dataset.rows.length === 0) throw refuse('the dataset has no rows');
  return dataset;
}

function notARow(value: unknown): string {
  return `a row must be a map of names to values, not ${showValue(value)}`;
}

function parseJsonLines(text: string): LineRows {
  const result: LineRows = { rows: [], lines: [], problems: [] };
  if (/^\s*\[\s*\{/.test(text)) {
    return { ...result, problems: [{ line: 1, message: 'holds a JSON list, not one object a line; name it .json' }] };
  }
  let line = 0;
  for (const json of text.split('\n')) {
    line++;
    if (!json.trim()) continue;
    let message: string | undefined;
    try {
      const row: unknown = parseJson(HUGE_NUMBER.test(json) ? replaceNumbers(json, quoteIfInfinite) : json, MAX_DEPTH);
      if (!isRecord(row)) message = notARow(row);
      else {
        if (FRACTION.test(json)) keepSpelling(row, () => parseJson(replaceNumbers(json, quote)));
        result.rows.push(row);
        result.lines.push(line);
      }
    } catch (error) {
      message = `${error instanceof RangeError ? '' : 'each line must be one JSON object: '}${describeError(error)}`;
    }
    if (message && result.problems.push({ line, message }) === MAX_ROW_PROBLEMS) break;
  }
  return result;
}

const HUGE_NUMBER = /[:,[]\s*-?[\d.]+e\+?\d{3}/i;
const FRACTION = /[:,[]\s*-?\d+[.e]/i;

const quote = (spelling: string) => `"${spelling}"`;
const quoteIfInfinite = (spelling: string) => (Math.abs(Number(spelling)) === Infinity ? quote(spelling) : spelling);
