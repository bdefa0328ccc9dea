/** A stream spends some 300 bytes on each token, so the longest replies come to tens of megabytes. */
export const MAX_REPLY_BYTES = 128 * 2 ** 20;
