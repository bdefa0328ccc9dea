import { shortHash } from '../../base/hash.ts';
import { stringifyJson } from '../../base/json/json.ts';
import { entryOf } from '../../base/maps.ts';
import type { ModelRequest } from '../../core/model/model.ts';
import type { Redactor } from '../../core/secrets/redact.ts';

/**
 * Hashes the JSON of one trial's requests, scrubbed, since a weak password could be guessed from a hash of the real
 * text. Each turn repeats the tools and the earlier messages, so each of those is scrubbed and serialised once.
 */
export function createRequestHasher(redactor: Redactor): (request: ModelRequest) => string {
  const known = new Map<unknown, string>();
  const jsonOf = (value: unknown): string =>
    Array.isArray(value)
      ? `[${value.map(jsonOf).join()}]`
      : entryOf(known, value, () => stringifyJson(redactor.value(value)));
  return (request) => {
    const fields = Object.entries(request).filter(([, value]) => value !== undefined);
    return shortHash(`{${fields.map(([name, value]) => `"${name}":${jsonOf(value)}`).join()}}`);
  };
}
