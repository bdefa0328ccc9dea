import * as z from 'zod';
import { clip } from '../base/text.ts';
import { jsonSchema, moduleRefSchema } from '../core/spec/parts.ts';
import { grader } from './finding.ts';

const MAX_REASON_CHARS = 2000;

const codeOptions = z.strictObject({
  module: moduleRefSchema,
  options: jsonSchema.optional().describe('Handed to the grader as written.'),
  judge: z.boolean().optional().describe("Lets the grader ask the suite's judge."),
});

/** Keys, prices and the cost cap are checked before a run, so a suite must say which graders use the judge. */
async function refuseToJudge(): Promise<never> {
  throw new Error('this grader asks the judge, which the suite must allow: write `code: { module: …, judge: true }`');
}

const code = grader(
  z.union([moduleRefSchema, codeOptions]).describe('Your own grader: ./file.ts, or ./file.ts#name.'),
  async (transcript, spec, context) => {
    const { module, options, judge }: z.infer<typeof codeOptions> = typeof spec === 'string' ? { module: spec } : spec;
    const { verdict, reason, score, turn, hasReadCalls } = await context.runCode(module, transcript, options, {
      judge: judge ? context.judge : refuseToJudge,
    });
    return {
      verdict,
      score,
      turn,
      needsAllCalls: hasReadCalls && verdict === (context.isNegated ? 'fail' : 'pass'),
      // Rows hold no path of the machine that made them.
      subject: module.split(/[\\/]/).at(-1) ?? module,
      claim: 'pass',
      observed: `it gave ${verdict}${reason ? `: ${clip(reason, MAX_REASON_CHARS)}` : ''}`,
    };
  },
);

export const codeGraders = { code };
