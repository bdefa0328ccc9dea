import * as z from 'zod';
import { clip } from '../base/text.ts';
import { jsonSchema, moduleRefSchema } from '../core/spec/parts.ts';
import { grader } from './finding.ts';

const MAX_REASON_CHARS = 2000;

const codeOptions = z.strictObject({
  module: moduleRefSchema,
  options: jsonSchema.optional().describe('Handed to the grader as written.'),
});

const code = grader(
  z.union([moduleRefSchema, codeOptions]).describe('Your own grader: ./file.ts, or ./file.ts#name.'),
  async (spec, transcript, services, isNegated) => {
    const { module, options } = typeof spec === 'string' ? { module: spec, options: undefined } : spec;
    const { verdict, reason, score, hasReadCalls } = await services.runCode(module, transcript, options);
    return {
      verdict,
      score,
      needsAllCalls: hasReadCalls && verdict === (isNegated ? 'fail' : 'pass'),
      // Rows hold no path of the machine that made them.
      subject: module.split(/[\\/]/).at(-1) ?? module,
      claim: 'pass',
      observed: `it gave ${verdict}${reason ? `: ${clip(reason, MAX_REASON_CHARS)}` : ''}`,
    };
  },
);

export const codeGraders = { code };
