import * as z from 'zod';
import { jsonIn } from '../base/json/in-text.ts';
import { isRecord, stringifyJson } from '../base/json/json.ts';
import { type JsonSchema, jsonSchemaProblem, schemaMismatch } from '../base/json/schema.ts';
import { compileInAnyScript, compileRegex, regexProblem } from '../base/regex.ts';
import { clip } from '../base/text.ts';
import { PATTERN_LIMIT_MS, withinTimeLimit } from '../base/time-limit.ts';
import { jsonObjectSchema } from '../core/spec/parts.ts';
import { grader, SHOWN_CHARS, show } from './finding.ts';
import { checkAnswer, inSchema, showAnswer, soughtText } from './text/answer.ts';

/** A search of this many steps ends well within the limit, so it needs no watchdog. */
const HARMLESS_STEPS = 2e7;

/** An upper bound on a backtracking search. Escapes and classes are read as operators, which only raises it. */
function worstCaseSteps(source: string, textLength: number): number {
  const repeatsGroupOrRefersBack = /\)[*+{]|\\[1-9k]/.test(source);
  if (repeatsGroupOrRefersBack) return Number.POSITIVE_INFINITY;
  let steps = source.length * (textLength + 1);
  for (const char of source) {
    if (char === '*' || char === '+' || char === '{') steps *= textLength + 1;
    else if (char === '?' || char === '|') steps *= 2;
  }
  return steps;
}

const source = z.string().min(1, 'every answer matches the empty pattern');
const matchesOptions = z.strictObject({
  pattern: source,
  flags: z
    .string()
    .regex(/^[imsu]*$/, 'the flags are i, m, s and u')
    .optional(),
  ignore_case: z.boolean().optional().describe('The same as the flag i.'),
  in: inSchema,
});

type MatchesOptions = z.infer<typeof matchesOptions>;

function checkCompiles(spec: string | MatchesOptions, context: z.RefinementCtx): void {
  if (context.issues.length > 0) return;
  const problem = regexProblem(typeof spec === 'string' ? spec : spec.pattern);
  if (problem) context.addIssue({ code: 'custom', message: problem });
  // Taken literally it would hardly ever match, and under `not` it would always pass.
  if (typeof spec === 'string' && /^\/.+\/[gimsu]*$/.test(spec)) {
    const message = 'write the pattern without slashes around it, or as `{ pattern, flags }` if they are part of it';
    context.addIssue({ code: 'custom', message });
  }
}

const matches = grader(
  z
    .union([source, matchesOptions])
    .superRefine(checkCompiles)
    .describe('This JavaScript regular expression is found in the answer.'),
  (transcript, spec, { isNegated }) => {
    const options: MatchesOptions = typeof spec === 'string' ? { pattern: spec } : spec;
    const { pattern, flags: given = '', ignore_case } = options;
    const flags = ignore_case && !given.includes('i') ? `i${given}` : given;
    const compilers = isNegated ? [compileRegex, compileInAnyScript] : [compileRegex];
    const regexes = compilers.map((compile) => compile(soughtText(pattern, isNegated), flags));
    const shown = clip(`/${pattern.replaceAll('\n', '\\n')}/${flags}`, SHOWN_CHARS);
    return checkAnswer(transcript, { claim: `match ${shown}`, in: options.in, isNegated }, (answer) => {
      const search = () => {
        // A line break before the reply would hide it from `^`.
        const texts = isNegated ? new Set([answer, answer.trim()]) : [answer];
        for (const regex of /\P{ASCII}/u.test(answer) ? regexes : regexes.slice(0, 1)) {
          for (const text of texts) {
            const found = text.search(regex);
            if (found >= 0) return found;
          }
        }
        return -1;
      };
      const isHarmless = worstCaseSteps(pattern, answer.length) <= HARMLESS_STEPS;
      const index = isHarmless ? search() : withinTimeLimit(`the search for ${shown}`, PATTERN_LIMIT_MS, search);
      return { isMet: index >= 0, observed: `got ${showAnswer(answer, index)}` };
    });
  },
);

function checkSchema(schema: JsonSchema, context: z.RefinementCtx): void {
  const message = jsonSchemaProblem(schema);
  if (message) context.addIssue({ code: 'custom', message });
}

const schemaOptions = z.strictObject({
  schema: z.union([z.boolean(), jsonObjectSchema]).superRefine(checkSchema),
  fenced: z.boolean().optional().describe('Accept JSON in a code fence. On by default.'),
  in: inSchema,
});

function isSchemaOptions(spec: unknown): spec is z.infer<typeof schemaOptions> {
  return isRecord(spec) && ('schema' in spec || 'fenced' in spec || spec.in === 'any_reply');
}

const bareSchema = jsonObjectSchema
  .refine((spec) => !isSchemaOptions(spec), { abort: true, error: 'the long form takes `schema`, `fenced` and `in`' })
  .superRefine(checkSchema);

const json_schema = grader(
  z.union([z.boolean(), schemaOptions, bareSchema]).describe('The answer is JSON that fits this JSON Schema.'),
  (transcript, spec, { isNegated }) => {
    const { schema, fenced, in: where } = isSchemaOptions(spec) ? spec : { schema: spec, fenced: true };
    const claim = `be JSON that fits ${clip(stringifyJson(schema), SHOWN_CHARS)}`;
    return checkAnswer(transcript, { claim, in: where, isNegated }, (answer) => {
      const json = jsonIn(answer, fenced);
      if (!json) return { isMet: false, observed: `got ${show(answer)}, which is not JSON` };
      const mismatch = schemaMismatch(schema, json.value);
      const detail = mismatch ? ` (${clip(mismatch, SHOWN_CHARS)})` : '';
      return { isMet: !mismatch, observed: `got ${show(json.value)}${detail}` };
    });
  },
);

export const patternGraders = { matches, json_schema };
