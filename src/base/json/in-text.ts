import { MAX_DEPTH, parseJson } from './json.ts';

/** Parses a model's answer as JSON: the whole text, or else its only code fence. Several fences are ambiguous. */
export function jsonIn(answer: string, allowFence = true): { value: unknown } | undefined {
  const whole = valueIn(answer);
  if (whole || !allowFence) return whole;
  const parts = answer.split(/^[ \t]*```.*$/m);
  return parts.length === 3 ? valueIn(parts[1] ?? '') : undefined;
}

function valueIn(text: string): { value: unknown } | undefined {
  try {
    return { value: parseJson(text, MAX_DEPTH) };
  } catch {
    return undefined;
  }
}
