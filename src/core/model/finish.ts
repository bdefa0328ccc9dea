/**
 * Why a reply ended. `done` covers both an answer and a request for tools: the calls tell which.
 * `paused` asks to be sent back to continue. `unknown` is any value that we do not recognise.
 */
export const FINISHES = ['done', 'truncated', 'refusal', 'paused', 'context_overflow', 'unknown'] as const;
export type Finish = (typeof FINISHES)[number];
