/** The attributes of an agent's span by which a transcript's gaps outlast `traces.jsonl` and an import of it. */
export const GAP_ATTRIBUTES = [
  ['mayLackCalls', 'retake.may_lack.calls'],
  ['mayLackBlockedCalls', 'retake.may_lack.blocked_calls'],
  ['mayLackReplies', 'retake.may_lack.replies'],
] as const;
