import * as z from 'zod';
import { stringifyJson } from '../base/json/json.ts';
import { grader } from './finding.ts';

export const questionSchema = z.string().regex(/\S/, 'write the question, or what must be true of the trial');

export const questionOptions = z.strictObject({
  question: questionSchema.describe('What must be true of the trial. Labels are tied to these words.'),
  guidance: z.string().optional().describe('How to decide. It can be reworded without losing labels.'),
  reference: z.union([z.string(), z.number()]).optional().describe("A good answer. By default, the task's."),
});
export type Question = z.infer<typeof questionOptions>;

/** What the judge or reviewer is shown besides the question. */
export function detailOf({ guidance, reference }: Question, ...more: string[]): string | undefined {
  const lines = [guidance, reference !== undefined && `Reference answer: ${stringifyJson(reference)}`, ...more];
  return lines.filter(Boolean).join('\n') || undefined;
}

// Labels are applied to the finished row, so that they count the same whether given before the run or after it.
const human = grader(
  z.union([questionSchema, questionOptions]).describe('A person decides, with `evals review` or in the viewer.'),
  (_transcript, spec, { reference }) => {
    const options = { reference, ...(typeof spec === 'string' ? { question: spec } : spec) };
    return {
      verdict: 'pending',
      subject: 'the trial',
      claim: `meet ${stringifyJson(options.question)}`,
      observed: 'it awaits a label (evals review)',
      asked: { of: 'human', question: options.question, detail: detailOf(options) },
    };
  },
);

export const humanGraders = { human };
