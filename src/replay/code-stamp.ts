import * as z from 'zod';

const texts = z.record(z.string(), z.string());

/** The user's code that answered a trial's steps. Paths are relative to the suite's folder. */
export const codeStampSchema = z.object({
  /** What each role, such as `the tool refund`, was given to. */
  roles: texts,
  /** A hash of each file. */
  files: texts,
});
export type CodeStamp = z.infer<typeof codeStampSchema>;
