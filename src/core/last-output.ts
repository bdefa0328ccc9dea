/** A server-sent event that carries output. Comments and pings only keep the connection open. */
const OUTPUT = /^data:(?!\s*\{\s*"type":\s*"(ping|keepalive)")/m;

const times = new WeakMap<AbortSignal, number>();

/** Call this with each chunk of a reply as it arrives. The abort signal identifies the request. */
export function noteOutput(request: AbortSignal, piece: string): void {
  if (OUTPUT.test(piece)) times.set(request, performance.now());
}

/** Infinite when the provider has sent nothing. */
export function msSinceOutput(request: AbortSignal): number {
  return performance.now() - (times.get(request) ?? Number.NEGATIVE_INFINITY);
}
