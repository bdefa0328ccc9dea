import { grader } from '../finding.ts';
import { judgeOptionsOf, judgeSchema } from './schema.ts';

const judge = grader(judgeSchema, async (transcript, spec, services) => {
  const { askPanel } = await import('./panel.ts');
  return askPanel({ reference: services.reference, ...judgeOptionsOf(spec) }, transcript, services);
});

export const judgeGraders = { judge };
