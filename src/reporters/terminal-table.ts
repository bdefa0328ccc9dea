import type { Table, Text } from './report/model.ts';
import { isQuoted, isStyled } from './report/text.ts';
import { PLAIN, type Style } from './style.ts';
import { type Column, renderTable, wrapName } from './table.ts';
import { painted, paintOf } from './terminal-text.ts';

const LABEL_WIDTH = 23;
const LEAST_CELL_WIDTH = 10;
/** A column's border and padding. */
const FRAME = 3;

type Row = readonly Text[];

export function tableLines({ columns, rows, maySplit }: Table, style: Style): string[] {
  // Cells are measured and wrapped as plain text, and coloured afterwards.
  const plainColumns = columns.map(
    (column, at): Column<Row> => ({
      ...column,
      title: painted(column.title, PLAIN),
      text: (row) => painted(row[at] ?? '', PLAIN),
      paint: ({ [at]: cell = '' }) => (isStyled(cell) ? paintOf(cell, style) : undefined),
    }),
  );
  const tables = maySplit ? splitToFit(plainColumns, rows, style.width) : [plainColumns];
  return tables.flatMap((table) => renderTable(table, rows, style).split('\n'));
}

/** Columns that do not fit side by side go on in further tables, so no figure is lost in a narrow window. */
function splitToFit([, ...figures]: readonly Column<Row>[], rows: readonly Row[], width: number): Column<Row>[][] {
  const label = ([first = '']: Row) => wrapName(painted([isQuoted(first) && '· ', first], PLAIN), LABEL_WIDTH);
  const widest = (texts: string[]) =>
    Math.max(...texts.flatMap((text) => text.split('\n')).map(({ length }) => length));
  const room = width - 1 - FRAME - widest(rows.map(label));
  const cellWidth = Math.max(LEAST_CELL_WIDTH, widest(figures.flatMap(({ text }) => rows.map(text))));
  const tables = Math.ceil(figures.length / Math.max(1, Math.floor(room / (FRAME + cellWidth))));
  const perTable = Math.ceil(figures.length / tables);
  const titleWidth = Math.max(LEAST_CELL_WIDTH, Math.floor(room / perTable) - FRAME);
  return Array.from({ length: tables }, (_, table) => [
    { title: '', text: label, isName: true },
    ...figures
      .slice(table * perTable, (table + 1) * perTable)
      .map((column) => ({ ...column, title: wrapName(column.title, titleWidth) })),
  ]);
}
