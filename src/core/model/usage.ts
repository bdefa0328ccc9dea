/** `input` includes both cache counts, and `output` includes reasoning. */
export interface Usage {
  input: number;
  output: number;
  cache_read: number;
  cache_write: number;
}

export interface CallTotals {
  model_calls: number;
  usage: Usage | null;
  cost_usd: number | null;
}

/** USD per million tokens. Cached tokens cost the same as fresh ones unless priced. */
export interface Price {
  input: number;
  output: number;
  cache_read?: number | undefined;
  cache_write?: number | undefined;
}

export const NO_USAGE: Readonly<Usage> = { input: 0, output: 0, cache_read: 0, cache_write: 0 };

export function addUsage(a: Usage, b: Usage): Usage {
  return {
    input: a.input + b.input,
    output: a.output + b.output,
    cache_read: a.cache_read + b.cache_read,
    cache_write: a.cache_write + b.cache_write,
  };
}

export function costAt(price: Price, usage: Usage): number {
  const fresh = usage.input - usage.cache_read - usage.cache_write;
  const perMillion =
    fresh * price.input +
    usage.cache_read * (price.cache_read ?? price.input) +
    usage.cache_write * (price.cache_write ?? price.input) +
    usage.output * price.output;
  return roundUsd(perMillion / 1e6);
}

/** A sum with an unknown part is unknown. */
export function addCost(a: number | null, b: number | null): number | null {
  return a === null || b === null ? null : roundUsd(a + b);
}

/** Removes floating-point error, which could otherwise decide whether a cap is reached. */
export function roundUsd(usd: number): number {
  return Math.round(usd * 1e10) / 1e10;
}
