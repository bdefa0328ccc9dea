import { formatPath, isRecord } from '../base/json/json.ts';
import { scriptStepSchema } from '../core/spec/model.ts';
import { jsonSchema } from '../core/spec/parts.ts';
import type { Checked, FileChecker } from './checked-file.ts';
import { definitionOf, type Field, type Schema, valueAt } from './field.ts';
import type { KeyPath } from './findings.ts';
import { compileString, compileText, type Fill, type Gap, hasPlaceholder, type Row } from './placeholders.ts';

/** The JSON Schema of a tool's arguments, where the suite gives one. */
export type InputOf = (tool: string) => unknown;

export interface Filled {
  /** Undefined when there are problems. */
  value: unknown;
  problems: readonly (Gap & { isFromRow: boolean })[];
}

const NO_PROBLEMS: Filled['problems'] = [];

/**
 * A part of a suite with placeholders. The first good row is checked in full. Later rows copy its result along the
 * way to each placeholder, share the rest, and are checked only where they could break a rule.
 */
export class Template {
  readonly #written: unknown;
  readonly #field: Field;
  readonly #checker: FileChecker;
  readonly #inputOf: InputOf;
  readonly #fillWritten: Fill;
  #fillChecked: Fill | undefined;

  constructor(written: unknown, field: Field, checker: FileChecker, inputOf: InputOf) {
    this.#written = written;
    this.#field = field;
    this.#checker = checker;
    this.#inputOf = inputOf;
    this.#fillWritten = this.#compileWritten([]);
  }

  fill(row: Row): Filled {
    if (this.#fillChecked) {
      const gaps: Gap[] = [];
      const value = this.#fillChecked(row, gaps);
      if (gaps.length === 0) return { value, problems: NO_PROBLEMS };
    }
    const gaps: Gap[] = [];
    const checked = this.#checker.check(this.#field, this.#fillWritten(row, gaps));
    if (gaps.length === 0 && checked.problems.length === 0) {
      this.#fillChecked ??= this.#compileChecked([], checked.value);
      return { value: checked.value, problems: NO_PROBLEMS };
    }
    // What stands in for a missing value says nothing about the suite.
    const others = this.#classify(checked).filter(
      ({ at, isFromRow }) => !isFromRow || !gaps.some((gap) => formatPath(gap.at).startsWith(formatPath(at))),
    );
    return { value: undefined, problems: [...gaps.map((gap) => ({ ...gap, isFromRow: true })), ...others] };
  }

  /** The problems that no row could mend. */
  ownProblems(): Gap[] {
    return this.#classify(this.#checker.check(this.#field, this.#written)).filter(({ isFromRow }) => !isFromRow);
  }

  #classify({ problems }: Checked): Filled['problems'] {
    return problems.map(({ at, message }) => {
      const isInData = at.some((_, depth) => typeof valueAt(this.#written, at.slice(0, depth)) === 'string');
      const isFilled = this.#field.at(at).schemas.length > 0 && hasPlaceholder(valueAt(this.#written, at));
      return { at, message, isFromRow: isInData || isFilled };
    });
  }

  #compileWritten(at: KeyPath): Fill {
    const written = valueAt(this.#written, at);
    if (!hasPlaceholder(written)) return () => written;
    if (typeof written === 'string') return compileString(written, at, this.#field.at(at), this.#declaredType(at));
    const fill = copying(written, written, (key) => this.#compileWritten([...at, key]));
    if (!hasPlaceholderKey(written)) return fill;
    const keys = Object.keys(written as object).map((key) => compileText(key, [...at, key]));
    return (row, gaps) =>
      Object.fromEntries(Object.values(fill(row, gaps) as object).map((value, i) => [keys[i]?.(row, gaps), value]));
  }

  #compileChecked(at: KeyPath, first: unknown): Fill {
    const written = valueAt(this.#written, at);
    const field = this.#field.at(at);
    const rules = hasPlaceholderKey(written) || field.pathKind ? 'other' : rulesOf(field.schemas[0] as Schema);
    if (rules === 'members' && typeof written === 'object') {
      return copying(written, first, (key) => this.#compileChecked([...at, key], valueAt(first, [key])));
    }
    const fill = this.#compileWritten(at);
    if (rules === 'none') return fill;
    return (row, gaps) => {
      const filled = fill(row, gaps);
      if (rules === 'not-empty' && filled !== '') return filled;
      const { value, problems } = this.#checker.check(field, filled);
      gaps.push(...problems);
      return value;
    };
  }

  /** For a place inside a tool's arguments, the type that the tool's `input` gives it. */
  #declaredType(at: KeyPath): unknown {
    const depth = at.indexOf('args');
    if (depth < 0) return undefined;
    const owner = valueAt(this.#written, at.slice(0, depth));
    const tool = at[depth - 2] === 'cases' ? at[depth - 3] : (valueAt(owner, ['call']) ?? valueAt(owner, ['tool']));
    const keys = at.slice(depth + 1).flatMap((key) => (typeof key === 'number' ? 'items' : ['properties', key]));
    return typeof tool === 'string' ? valueAt(this.#inputOf(tool), [...keys, 'type']) : undefined;
  }
}

function hasPlaceholderKey(written: unknown): boolean {
  return isRecord(written) && Object.keys(written).some(hasPlaceholder);
}

/** Copies `base`, filling the members that have placeholders in `written`. */
function copying(written: unknown, base: unknown, compile: (key: string | number) => Fill): Fill {
  const members = Array.isArray(written) ? [...written.entries()] : Object.entries(written as object);
  const fills = members.filter(([, member]) => hasPlaceholder(member)).map(([key]) => ({ key, fill: compile(key) }));
  return (row, gaps) => {
    const copy = (Array.isArray(base) ? base.slice() : { ...(base as object) }) as Record<string | number, unknown>;
    for (const { key, fill } of fills) copy[key] = fill(row, gaps);
    return copy;
  };
}

/** Which of a schema's rules a row could break. `members`: only those of its members. */
function rulesOf(schema: Schema): 'none' | 'not-empty' | 'members' | 'other' {
  const def = definitionOf(schema);
  const checks = (def.checks ?? []).map((check) => check._zod.def);
  // A step's own rules ask only which keys are present, which no row changes.
  if (schema === scriptStepSchema) return 'members';
  if (def.type === 'unknown' && isAnyJson(schema)) return 'none';
  if (!checks.every((check) => check.check === 'min_length' && 'minimum' in check && check.minimum === 1)) {
    return 'other';
  }
  if (def.type === 'optional') return rulesOf(def.innerType);
  if (def.type === 'string' && !('format' in def)) return checks.length > 0 ? 'not-empty' : 'none';
  return def.type === 'object' || def.type === 'array' || def.type === 'record' ? 'members' : 'other';
}

function isAnyJson(schema: Schema): boolean {
  return !definitionOf(schema).checks?.length || definitionOf(schema).checks === definitionOf(jsonSchema).checks;
}
