import { isRecord } from '../base/json/json.ts';

// `1.10` in JSON or YAML is the number 1.1, which is right for an amount and wrong for a version or a section.
// So a row keeps the number, and can also be read again with such numbers as the text that was written.

const AS_WRITTEN = Symbol('as written');

/** `asWritten` is called only if one of the row's numbers is wanted as text. */
export function keepSpelling(row: unknown, asWritten: () => unknown): void {
  if (isRecord(row)) Object.defineProperty(row, AS_WRITTEN, { value: asWritten, configurable: true });
}

export function rowAsWritten<Row extends object>(row: Row): Row {
  return (row as { [AS_WRITTEN]?: () => Row })[AS_WRITTEN]?.() ?? row;
}
