import Table from 'cli-table3';
import type { Paint, Style } from './style.ts';

export interface Column<Row> {
  title: string;
  /** Already safe to print. It may have several lines. */
  text(row: Row): string;
  paint?(row: Row): Paint | undefined;
  /** A name is set left and may wrap. Anything else is a figure, set right. */
  isName?: boolean;
  /** Where the window is narrow, columns go in this order, lowest first. Those without it stay. */
  dropOrder?: number;
}

/** Names are not squeezed below this while there is a column to drop. */
const READABLE_NAME_WIDTH = 16;
const LEAST_NAME_WIDTH = 6;

/** A table no wider than `style.width`; where none fits, the same as a list. */
export function renderTable<Row>(allColumns: readonly Column<Row>[], rows: readonly Row[], style: Style): string {
  let columns = allColumns.map((column) => {
    const lines = [column.title, ...rows.map(column.text)].flatMap((text) => text.split('\n'));
    return { ...column, width: lines.reduce((widest, line) => Math.max(widest, columnsOf(line)), 0) };
  });
  const fits = (nameWidth: number) =>
    columns.reduce((sum, { width, isName }) => sum + 3 + (isName ? Math.min(width, nameWidth) : width), 1) <=
    style.width;
  const dropOrders = columns.flatMap(({ dropOrder }) => dropOrder ?? []).sort((a, b) => a - b);
  for (const order of dropOrders) {
    if (!fits(READABLE_NAME_WIDTH)) columns = columns.filter(({ dropOrder }) => dropOrder !== order);
  }
  let nameWidth = Math.max(LEAST_NAME_WIDTH, ...columns.map(({ width }) => Math.min(width, style.width)));
  while (nameWidth > LEAST_NAME_WIDTH && !fits(nameWidth)) nameWidth--;
  if (!fits(nameWidth)) return renderList(columns, rows, style);

  const table = new Table({
    head: columns.map(({ title, isName }) => style.bold(isName ? wrap(title, nameWidth) : title)),
    colAligns: columns.map(({ isName }) => (isName ? 'left' : 'right')),
    style: { head: [], border: [], compact: true },
  });
  for (const row of rows) {
    table.push(
      columns.map((column) => {
        const text = column.isName ? wrapName(column.text(row), nameWidth) : column.text(row);
        return column.paint?.(row)?.(text) ?? text;
      }),
    );
  }
  return table.toString();
}

function renderList<Row>(columns: readonly Column<Row>[], rows: readonly Row[], style: Style): string {
  const item = (row: Row) =>
    columns.map(({ title, text }) => wrapName(`${title && `${title}: `}${text(row)}`, style.width)).join('\n');
  return rows.map(item).join('\n\n');
}

/** An upper bound on the width in a terminal: all but alphabets and punctuation count as two columns. */
function columnsOf(text: string): number {
  return text.replace(/[^\0-\u10ff\u2010-\u2027]/gu, '..').length;
}

/** Wraps a name at its separators, and always after the vendor in a model's id. */
export function wrapName(name: string, width: number): string {
  if (name.split('\n').every((line) => columnsOf(line) <= width)) return name;
  const lines = [''];
  for (const part of name.split(/(?<=[/_ -])|(?<=\.)(?=[a-z])|(?=[@~])/)) {
    const last = lines.at(-1) ?? '';
    if (last && (last.endsWith('/') || columnsOf(last + part) > width)) lines.push(part);
    else lines[lines.length - 1] = last + part;
  }
  return wrap(lines.join('\n'), width);
}

/** Breaks anywhere, as names have few spaces, and loses nothing, as they often differ only at the end. */
function wrap(text: string, width: number): string {
  let wrapped = '';
  let used = 0;
  for (const character of text) {
    used = character === '\n' ? 0 : used + columnsOf(character);
    if (used > width) {
      wrapped += '\n';
      used = columnsOf(character);
    }
    wrapped += character;
  }
  return wrapped;
}
