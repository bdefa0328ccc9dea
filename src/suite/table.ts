import { CsvError, parse } from 'csv-parse/sync';
import { columnKey } from '../base/column-key.ts';
import type { Problem } from '../base/error.ts';
import { stringifyJson } from '../base/json/json.ts';
import { plural } from '../base/text.ts';
import type { Row } from './placeholders.ts';

const DELIMITERS = [',', ';', '\t', '|'];
const MAX_HEADER_ROW = 20;
const TOTAL = /^(grand )?(totals?|sum):?$/i;
const GROUPED = /^-?[1-9]\d{0,2}\.\d{3}$/;

const LENIENT = { record_delimiter: '\n', trim: true, relax_column_count: true, relax_quotes: true };

/** The header is the first row that names most of the `wanted` columns; among equals, the widest. */
function findHeader(text: string, wanted: ReadonlySet<string>): { delimiter: string; index: number } {
  let best = { delimiter: ',', index: 0, named: 0, width: 0 };
  for (const delimiter of DELIMITERS) {
    // Quotes can be unbalanced under the wrong delimiter. Under the right one, reading the rows reports it.
    const top = parse(text, { ...LENIENT, delimiter, to: MAX_HEADER_ROW, skip_records_with_error: true });
    for (const [index, cells] of top.entries()) {
      const named = new Set(cells.map(columnKey).filter((key) => wanted.has(key))).size;
      const width = cells.filter(Boolean).length;
      if (named > best.named || (named === best.named && width > best.width)) best = { delimiter, index, named, width };
    }
  }
  return best;
}

/** Whether the first row looks like a row of units: no digits in it, and only numbers below. */
function startsWithUnits([first = {}, ...others]: readonly Row[]): boolean {
  const isUnit = (name: string) =>
    !/\d/.test(String(first[name])) && others.every((row) => /^[+-]?\d[\d.,]*$/.test(String(row[name])));
  const filled = Object.keys(first).filter((name) => first[name]);
  return (
    others.length > 1 &&
    filled.length > 0 &&
    filled.length < Object.keys(others[0] ?? {}).length &&
    filled.every(isUnit)
  );
}

function syntaxProblem({ code, bytes, lines, message }: CsvError, text: string): Problem {
  if (/(CLOSING|OPENING)_QUOTE/.test(code)) {
    const advice = 'put the whole cell in quotes, and write each quote inside it twice';
    return { line: Number(lines), message: `cannot be parsed: a cell has text outside its quotes; ${advice}` };
  }
  if (code !== 'CSV_QUOTE_NOT_CLOSED') return { line: Number(lines), message: `cannot be parsed: ${message}` };
  // The parser reports an unclosed quote at the last line. `bytes`, the end of the last complete cell, locates it.
  const line = Buffer.from(text).toString('utf8', 0, Number(bytes)).split('\n').length;
  return { line, message: 'cannot be parsed: a quote opens a cell here and is never closed' };
}

function parseQuoted(text: string, delimiter: string): string[][] {
  const records = parse(text, { ...LENIENT, delimiter });
  // In lenient mode a stray quote extends to the next one and swallows the rows between, so parse again strictly.
  const mayHaveRunOn = records.some((cells) => cells.some((cell) => cell.startsWith('"') && cell.includes('\n')));
  return mayHaveRunOn ? parse(text, { ...LENIENT, delimiter, relax_quotes: false }) : records;
}

/**
 * Spreadsheets quote the cells of a TSV file, while to most other programs a quote there is a character like any
 * other. Quotes are read literally when every line is a complete row, and parsing them would fail or merge rows.
 */
function parseRecords(text: string, delimiter: string, headerIndex: number): string[][] {
  if (delimiter === ',' || delimiter === ';' || !text.includes('"')) return parseQuoted(text, delimiter);
  const plain = parse(text, { ...LENIENT, delimiter, quote: false });
  const lines = plain.slice(headerIndex).filter((cells) => cells.some(Boolean));
  if (lines.some(({ length }) => length !== lines[0]?.length)) return parseQuoted(text, delimiter);
  try {
    const quoted = parseQuoted(text, delimiter);
    return quoted.length < plain.length ? plain : quoted;
  } catch (error) {
    if (error instanceof CsvError) return plain;
    throw error;
  }
}

/** CSV or TSV. Every cell stays text. */
export function parseTable(text: string, names: readonly string[]) {
  const result = { rows: [] as Row[], lines: [] as number[], problems: [] as Problem[] };
  const wanted = new Set(names.flatMap((name) => [name, name.split(/[.[]/)[0] ?? name]).map(columnKey));
  const { delimiter, index: headerIndex } = findHeader(text, wanted);
  let all: string[][];
  try {
    all = parseRecords(text, delimiter, headerIndex);
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    return { ...result, problems: [syntaxProblem(error, text)] };
  }
  const header = all[headerIndex] ?? [];
  const width = header.findLastIndex(Boolean) + 1;
  const isUsed = header.map((name) => wanted.has(columnKey(name)));
  const lastRow = all.findLastIndex((cells) => cells.some(Boolean));
  let next = 1;
  for (const [index, cells] of all.entries()) {
    const line = next++;
    for (const cell of cells) if (cell.includes('\n')) next += cell.split('\n').length - 1;
    if (index === headerIndex) {
      const keys = header.map(columnKey);
      const twice = header.find((name, column) => isUsed[column] && keys.indexOf(columnKey(name)) < column);
      if (twice) result.problems.push({ line, message: `two columns are named \`${twice}\`` });
    }
    const filled = cells.findLastIndex(Boolean) + 1;
    if (index <= headerIndex || filled === 0) continue;
    if (width > 1 && header.every((name, column) => name === cells[column])) continue;
    if (filled > width) {
      const counts = `the row has ${plural(filled, 'cell')} and the header has ${width}`;
      result.problems.push({ line, message: `${counts}; quote a cell that holds ${stringifyJson(delimiter)}` });
    }
    if (index === lastRow && TOTAL.test(cells[0] ?? '') && header.some((name, column) => name && !cells[column])) {
      result.problems.push({ line, message: 'the last row looks like a total; delete it, or fill its empty cells' });
    }
    // Spreadsheets that write semicolons write a thousand as 1.000.
    const unclear = delimiter === ';' ? cells.findIndex((cell, column) => isUsed[column] && GROUPED.test(cell)) : -1;
    if (unclear >= 0) {
      const cause = `\`${header[unclear]}\` is ${cells[unclear]}, where the point may mark thousands or decimals`;
      result.problems.push({ line, message: `${cause}; drop the point or add a 0, or separate cells with commas` });
    }
    result.rows.push(
      Object.fromEntries(cells.flatMap((cell, column) => (header[column] ? [[header[column], cell]] : []))),
    );
    result.lines.push(line);
  }
  if (startsWithUnits(result.rows)) {
    result.problems.push({
      line: result.lines[0] ?? 1,
      message: 'the first row looks like units; delete it, or fill its empty cells',
    });
  }
  return result;
}
