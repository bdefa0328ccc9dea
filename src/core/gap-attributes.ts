/** Span attributes that say what a transcript may lack, so that an import of `traces.jsonl` knows it too. */
export const GAP_ATTRIBUTES = [
  ['mayLackCalls', 'retake.may_lack.calls'],
  ['mayLackBlockedCalls', 'retake.may_lack.blocked_calls'],
  ['mayLackReplies', 'retake.may_lack.replies'],
] as const;
