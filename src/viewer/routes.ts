import * as z from 'zod';
import { LABEL_VERDICTS } from '../core/label.ts';
import type { Reports, ReviewApi } from './api.ts';

/** Takes a query or a body as it arrived. */
export type Route = (input: unknown) => Promise<unknown>;

const text = z.string();
const inRun = z.object({ run: text });
const ofTrial = inRun.extend({ suite: text, task: text, variant: text, trial: z.coerce.number() });
const ofItem = inRun.extend({ id: text, by: text.trim() });
const labelChange = ofItem.extend({ verdict: z.enum(LABEL_VERDICTS).nullable(), note: text.optional() });
const queueOptions = inRun.extend({
  by: text.optional(),
  sample: z.coerce.number().int().min(0).optional(),
  unknowns: z.stringbool().optional(),
  all: z.stringbool().optional(),
});

/** By method and path. Nothing else is served but the page itself. */
export function routesOf(reports: Reports, reviewApi: ReviewApi): Map<string, Route> {
  return new Map<string, Route>([
    ['GET /api/runs', () => reports.runs()],
    ['GET /api/overview', (input) => reports.overview(inRun.parse(input))],
    ['GET /api/index', (input) => reports.index(inRun.parse(input))],
    ['GET /api/trial', (input) => reports.trial(ofTrial.parse(input))],
    ['GET /api/search', (input) => reports.search(inRun.extend({ text }).parse(input))],
    ['GET /api/diff', (input) => reports.diff(inRun.extend({ base: text }).parse(input))],
    ['GET /api/review-queue', (input) => reviewApi.queue(queueOptions.parse(input))],
    ['GET /api/review-events', (input) => reviewApi.events(ofItem.parse(input))],
    ['POST /api/label', (input) => reviewApi.label(labelChange.parse(input))],
  ]);
}
