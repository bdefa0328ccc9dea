import { grader } from '../finding.ts';
import { judgeOptionsOf, judgeSchema } from './schema.ts';

const judge = grader(judgeSchema, async (spec, transcript, services) => {
  const { hear } = await import('./panel.ts');
  return hear({ reference: services.reference, ...judgeOptionsOf(spec) }, transcript, services);
});

export const judgeGraders = { judge };
