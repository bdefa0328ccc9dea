import { setTimeout as sleep } from 'node:timers/promises';

const RETRIES = 5;
const BACKOFF_MS = 500;
const MAX_WAIT_MS = 60_000;

/** `fetch`, tried again after a 429. No other failure is: only this one says that the tool did not run. */
export const patientFetch: typeof fetch = async (url, init) => {
  for (let retried = 0; ; retried++) {
    const response = await fetch(url, init);
    if (response.status !== 429 || retried === RETRIES) return response;
    const advisedMs = Number.parseFloat(response.headers.get('retry-after') ?? '') * 1000;
    const waitMs = advisedMs >= 0 ? advisedMs : BACKOFF_MS * 2 ** retried;
    if (waitMs > MAX_WAIT_MS) return response;
    await response.body?.cancel();
    await sleep(waitMs, undefined, { signal: init?.signal ?? undefined });
  }
};
