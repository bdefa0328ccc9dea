import { isRecord } from '../../base/json/json.ts';
import { matchValue } from '../../core/match.ts';

/** The evidence of which arguments a tool has. */
export interface KnownArguments {
  schemas: unknown[];
  calls: unknown[];
}

const members = (maps: unknown[], key: string) =>
  maps.flatMap((map) => (isRecord(map) && Object.hasOwn(map, key) ? [map[key]] : []));

/**
 * Whether the arguments fit once a name that the tool is not known to have, such as `id` for `order_id`, may stand for
 * any other argument. Taken as written it would forbid nothing.
 */
export function fitsUnderOtherNames(actual: unknown, pattern: unknown, known: KnownArguments): boolean {
  if (!isRecord(actual) || !isRecord(pattern)) return matchValue(actual, pattern) !== 'no';
  const others = Object.keys(actual).flatMap((key) => (Object.hasOwn(pattern, key) ? [] : [actual[key]]));
  return Object.entries(pattern).every(([key, wanted]) => {
    if (matchValue(actual, { [key]: wanted }) !== 'no') return true;
    const inner = { schemas: members(members(known.schemas, 'properties'), key), calls: members(known.calls, key) };
    if (Object.hasOwn(actual, key)) return fitsUnderOtherNames(actual[key], wanted, inner);
    if (inner.schemas.length > 0 || inner.calls.length > 0) return false;
    const candidates = isRecord(wanted) ? [actual, ...others].filter(isRecord) : others;
    return candidates.some((value) => matchValue(value, wanted) !== 'no');
  });
}
