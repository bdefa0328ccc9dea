import { REDACTED } from './hidden.ts';
import { createRedactor, findSecrets } from './redact.ts';
import { isDistinctive } from './values.ts';

/** Some are known only from a suite, such as the value of its `api_key_env`. */
const runSecrets = new Set<string>();

export function keepOutOfPrint(secrets: readonly string[]): void {
  for (const secret of secrets) runSecrets.add(secret);
}

/** For text that belongs to no one run, such as a crash. It hides the secrets of every run that this process opened. */
export function scrubPrinted(text: string): string {
  return createRedactor([...runSecrets, ...findSecrets(process.env)]).text(text);
}

/** For a stream that also holds results, which must stay whole: it hides only keys that no task's name may hold. */
export function withoutKeys(text: string): string {
  const keys = [...runSecrets].filter((secret) => isDistinctive(secret) && /\d/.test(secret));
  return keys.reduce((rest, key) => rest.replaceAll(key, REDACTED), text);
}
