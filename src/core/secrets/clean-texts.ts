import { entryOf } from '../../base/maps.ts';

/** Below the first length a text is quicker to scrub than to look up. The second bounds the memory that is held. */
const SHORTEST = 10;
const LONGEST = 4096;
const MOST_TEXTS = 4096;

/** Recent texts that held no secret, by their field. Every turn repeats the earlier messages, and every reply its keys. */
export class CleanTexts {
  readonly #byField = new Map<string | undefined, Set<string>>();
  #count = 0;

  has(text: string, field: string | undefined): boolean {
    return isWorthKeeping(text) && this.#byField.get(field)?.has(text) === true;
  }

  add(text: string, field: string | undefined): void {
    if (!isWorthKeeping(text)) return;
    if (this.#count === MOST_TEXTS) this.clear();
    this.#count++;
    entryOf(this.#byField, field, () => new Set()).add(text);
  }

  clear(): void {
    this.#byField.clear();
    this.#count = 0;
  }
}

function isWorthKeeping({ length }: string): boolean {
  return length >= SHORTEST && length <= LONGEST;
}
