// A number holds only about 16 digits, so a longer integer in JSON or YAML, such as an id, is a `bigint` here.

/** Matches a JSON string or number. Strings are matched so that the digits inside them are skipped. */
const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.e+-]*/gi;
/** The prefix of a marked integer. No real text starts with it by chance. */
const MARK = `integer-${Math.random().toString(36).slice(2)}:`;
const MARKED = new RegExp(`"${MARK}(-?\\d+)"`, 'g');

/** `text` as a `bigint`, if it is an integer too long for a number to hold exactly. */
export function longInteger(text: string): bigint | undefined {
  const digits = /^([+-]?\d{16,})(\.0+)?$/.exec(text)?.[1];
  return digits && !Number.isSafeInteger(Number(digits)) ? BigInt(digits) : undefined;
}

/** Rewrites each number in JSON text. `change` gets the number as it is written. */
export function replaceNumbers(json: string, change: (spelling: string) => string): string {
  return json.replace(TOKEN, (token) => (token.startsWith('"') ? token : change(token)));
}

/** Turns long integers into strings with a prefix, so that any JSON parser keeps all of their digits. */
export function markLongIntegers(json: string): string {
  if (!/\d{16}/.test(json)) return json;
  return replaceNumbers(json, (spelling) => {
    const integer = longInteger(spelling);
    return integer === undefined ? spelling : `"${MARK}${integer}"`;
  });
}

/** A copy of what was parsed from marked text, with the integers back in place. */
export function restoreLongIntegers<T>(value: T): T {
  return JSON.parse(stringifyJson(value), (_key, item) =>
    typeof item === 'string' && item.startsWith(MARK) ? BigInt(item.slice(MARK.length)) : item,
  );
}

type Replacer = (key: string, value: unknown) => unknown;

/** `JSON.stringify` that writes a `bigint` as a number. Node 20 has no `JSON.rawJSON` to do that with. */
export function stringifyJson(value: unknown, replacer?: Replacer | null, indent?: number): string {
  try {
    // Many programs give bigints a `toJSON`, which would turn ours into text.
    if (!('toJSON' in BigInt.prototype)) return JSON.stringify(value, replacer ?? undefined, indent);
  } catch (error) {
    if (!String(error).includes('BigInt')) throw error;
  }
  return stringifyMarked(value, replacer, indent)?.replace(MARKED, '$1');
}

function stringifyMarked(value: unknown, replacer?: Replacer | null, indent?: number): string {
  function marking(this: Record<string, unknown>, key: string, converted: unknown): unknown {
    const original = this[key];
    const given = typeof original === 'bigint' ? original : converted;
    const item = replacer ? replacer(key, given) : given;
    return typeof item === 'bigint' ? MARK + item : item;
  }
  return JSON.stringify(value, marking, indent);
}

/** A copy that a library can serialise. What it writes has to pass through `unmarkLongIntegers`. */
export function withMarkedIntegers<T extends object>(value: T): T {
  return JSON.parse(stringifyMarked(value));
}

export function unmarkLongIntegers(json: string): string {
  return json.replace(MARKED, '$1');
}
