import * as z from 'zod';
import type { Json, JsonObject } from '../../base/json/json.ts';
import { looksLikeRegex } from '../../base/regex.ts';
import { type Match, matchValue } from '../../core/match.ts';
import { onceValid } from '../../core/spec/parts.ts';
import { matchCommand } from './command-pattern.ts';
import { matchPath } from './path-pattern.ts';

const pattern = z
  .string()
  .regex(/^[^!\s]/, 'a pattern is not empty, and begins with neither a space nor !')
  // As a glob it would match nothing, and so deny nothing. Quoted text is an argument, as to grep.
  .refine(
    (written) => !looksLikeRegex(written.replace(/'[^']*'|"[^"]*"/g, "''")),
    'this is not a regular expression: write * for any text, as in `**/*.pem` or `rm *`',
  );
const patterns = z.union([pattern, z.array(pattern).min(1)]).optional();

const conditionSchema = z
  .strictObject({
    arg: z.string().min(1).describe("The argument's name."),
    above: z.number().optional(),
    below: z.number().optional(),
    one_of: z
      .array(z.union([z.string(), z.number(), z.boolean()]))
      .min(1)
      .optional(),
    path: patterns.describe('Globs for a path, matched once `.` and `..` are resolved.'),
    command: patterns.describe('Patterns for each command of a shell line, such as `npm test *`.'),
  })
  .refine(
    (condition) => Object.keys(condition).length === 2,
    onceValid('give one of `above`, `below`, `one_of`, `path` and `command` beside `arg`'),
  );
export type Condition = z.infer<typeof conditionSchema>;

export const conditionsSchema = z.union([conditionSchema, z.array(conditionSchema).min(1)]);
type Conditions = z.infer<typeof conditionsSchema>;

/** For rules that tighten: whether any of the conditions cannot be ruled out. */
export function mayHold(conditions: Conditions, args: JsonObject): boolean {
  return [conditions].flat().some((condition) => match(condition, args[condition.arg]) !== 'no');
}

/** For rules that permit: whether all of the conditions hold beyond doubt. */
export function surelyHold(conditions: Conditions, args: JsonObject): boolean {
  return [conditions].flat().every((condition) => match(condition, args[condition.arg]) === 'yes');
}

function match(condition: Condition, value: Json | undefined): Match {
  const { above, below, one_of, path, command } = condition;
  if (Array.isArray(value) && (one_of || path)) {
    const [only = 'unsure', other] = new Set(value.map((item) => match(condition, item)));
    return other ? 'unsure' : only;
  }
  if (one_of) {
    const matches = one_of.map((item) => matchValue(value, item));
    if (matches.includes('yes')) return 'yes';
    const isPlain = value !== undefined && typeof value !== 'object';
    return isPlain && !matches.includes('unsure') ? 'no' : 'unsure';
  }
  if (path) return typeof value === 'string' ? matchPath([path].flat(), value) : 'unsure';
  if (command) return typeof value === 'string' ? matchCommand([command].flat(), value) : 'unsure';
  if (typeof value !== 'number' && typeof value !== 'bigint') return 'unsure';
  return value > (above ?? Number.NEGATIVE_INFINITY) && value < (below ?? Number.POSITIVE_INFINITY) ? 'yes' : 'no';
}
