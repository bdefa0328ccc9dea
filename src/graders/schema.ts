import * as z from 'zod';
import { isRecord } from '../base/json/json.ts';
import { onceValid } from '../core/spec/parts.ts';
import { GRADERS, type GraderName } from './families.ts';

/** A map with exactly one of these keys. */
export type GraderSpec = { [Name in GraderName]?: z.infer<(typeof GRADERS)[Name]['schema']> } & { not?: GraderSpec };

const shape = Object.fromEntries(Object.entries(GRADERS).map(([name, { schema }]) => [name, schema.optional()]));

function hasBareList(checks: unknown): boolean {
  return isRecord(checks) && Array.isArray(checks.contains) && checks.contains.length > 1;
}

export const graderSchema: z.ZodType<GraderSpec, GraderSpec> = z
  .strictObject({
    ...shape,
    not: z
      .lazy(() => graderSchema)
      // It reads as "none of these" and would mean "not all of these", which lets a leak of one through.
      .refine(
        (spec) => ![spec, spec.file, spec.command].some(hasBareList),
        onceValid(
          'under `not`, write `contains: { any: […] }` to forbid each text, or `{ all: […] }` to forbid them together',
        ),
      )
      .optional()
      .describe('Passes where this grader fails, and fails where it passes.'),
  })
  .refine(
    (spec) => Object.values(spec).filter((value) => value !== undefined).length === 1,
    onceValid('write exactly one grader here; each needs a list item of its own'),
  )
  .meta({ minProperties: 1, maxProperties: 1 });
