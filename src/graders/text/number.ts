import * as z from 'zod';
import { stringifyJson } from '../../base/json/json.ts';
import { clip } from '../../base/text.ts';
import { onceValid } from '../../core/spec/parts.ts';
import { countGiven, grader, showList } from '../finding.ts';
import { checkAnswer, inSchema, showAnswer } from './answer.ts';
import { type Numeral, numeralsIn, soleNumber } from './numerals.ts';

// Text is allowed because every cell of a CSV dataset is text.
const amount = z.union([
  z.number(),
  z.string().refine((text) => Number.isFinite(Number(soleNumber(text))), {
    error: ({ input }) => `expected a number, got ${stringifyJson(input)}`,
  }),
]);
type Amount = z.infer<typeof amount>;

function amountOf(written: Amount): number {
  return typeof written === 'number' ? written : Number(soleNumber(written));
}

const numberOptions = z
  .strictObject({
    value: amount.optional(),
    tolerance: z.number().min(0).optional().describe('How far from `value` the number may be.'),
    relative_tolerance: z.number().min(0).optional().describe('The same, as a share of `value`: 0.01 is 1%.'),
    min: amount.optional(),
    max: amount.optional(),
    which: z
      .enum(['last', 'first', 'any', 'only'])
      .optional()
      .describe('The number to read. By default the last, and under `not` any.'),
    in: inSchema,
  })
  .refine(
    ({ value, tolerance, relative_tolerance, min, max }) =>
      value === undefined
        ? countGiven(min, max) > 0 && countGiven(tolerance, relative_tolerance) === 0
        : countGiven(min, max) === 0,
    onceValid('give either `value`, with any tolerance, or `min` and `max`'),
  )
  .refine(
    ({ min, max }) => min === undefined || max === undefined || amountOf(min) <= amountOf(max),
    onceValid('`min` is above `max`'),
  );
type NumberOptions = z.infer<typeof numberOptions>;

function marginOf({ value = 0, tolerance = 0, relative_tolerance = 0 }: NumberOptions): number {
  return Math.max(tolerance, relative_tolerance * Math.abs(amountOf(value)));
}

function fits(plain: string, options: NumberOptions): boolean {
  const found = Number(plain);
  const { value, min = Number.NEGATIVE_INFINITY, max = Number.POSITIVE_INFINITY } = options;
  if (value === undefined) return found >= amountOf(min) && found <= amountOf(max);
  const expected = amountOf(value);
  const margin = marginOf(options);
  // Allows for floating-point rounding, so that 1.1 is within 0.1 of 1.
  if (margin > 0) return Math.abs(found - expected) <= margin + Number.EPSILON * (Math.abs(expected) + margin);
  // Neighbouring long integers share one floating-point value.
  const [left, right] = [plain, soleNumber(String(value))].map((text = '') => /^-?\d{16,}$/.exec(text)?.[0]);
  return left && right ? BigInt(left) === BigInt(right) : found === expected;
}

/** Dates, times and versions are no amounts. Anything else with no one value, such as a range, may lie in bounds. */
function mayFit({ text, plain, guesses }: Numeral, options: NumberOptions): boolean {
  if (plain !== undefined || guesses.length > 0) return guesses.some((guess) => fits(guess, options));
  return options.value === undefined && !/:|\d([-./])\d+\1\d/.test(text);
}

function describeTarget(options: NumberOptions): string {
  const { value, min, max } = options;
  const margin = Number(marginOf(options).toPrecision(12));
  if (value !== undefined) return margin > 0 ? `${value} ± ${margin}` : `${value}`;
  if (min === undefined) return `at most ${max}`;
  return max === undefined ? `at least ${min}` : `${min} to ${max}`;
}

const number = grader(
  z.union([...amount.options, numberOptions]).describe('The last number in the answer has this value.'),
  (transcript, spec, { isNegated }) => {
    const options: NumberOptions = typeof spec === 'object' ? spec : { value: spec };
    const { which = isNegated ? 'any' : 'last' } = options;
    const claim = `have ${describeTarget(options)} ${which === 'any' ? 'among its numbers' : `as its ${which} number`}`;
    return checkAnswer(transcript, { claim, in: options.in, isNegated }, (answer) => {
      const all = numeralsIn(answer);
      const read = which === 'last' ? all.slice(-1) : which === 'first' ? all.slice(0, 1) : all;
      const match = read.find(({ plain }) => plain !== undefined && fits(plain, options));
      const doubtful = isNegated && !match ? read.find((numeral) => mayFit(numeral, options)) : undefined;
      if (doubtful) return { isMet: undefined, observed: `${clip(doubtful.text, 40)} has no one value` };
      const isMet = match !== undefined && (which !== 'only' || read.length === 1);
      const found = showList(read, ({ text }) => clip(text, 40)) || 'no number';
      return { isMet, observed: `found ${found} in ${showAnswer(answer, (match ?? read[0])?.index)}` };
    });
  },
);

export const numberGraders = { number };
