import { REDACTED } from './hidden.ts';
import { AS_KEY, mapStrings, stringifyJson } from './json.ts';
import { type ShapeOptions, withoutSecretShapes } from './secret-shapes.ts';
import { isDistinctive } from './secret-values.ts';
import { anyOf } from './text.ts';

export { REDACTED } from './hidden.ts';
export { findSecrets } from './secret-values.ts';

/** Removes secrets, known ones by value and any others by shape, wherever they turn up. */
export interface Redactor {
  readonly secrets: readonly string[];
  /** Also right for JSON text: escaped forms are found, and the replacement needs no escaping. */
  text(text: string): string;
  value<T>(value: T): T;
  /** For what a model is about to read. It keeps session tokens that are known only by shape, as the agent needs them. */
  forModel<T>(value: T): T;
  /** For text that may quote any part of a secret that is in `source`. */
  quoting(source: unknown): (text: string) => string;
}

const SHORTEST_PART = 5;
/** Under these keys a plain word is ours or a name, even if it is also someone's password. */
const NAMING_FIELD =
  /^(type|role|step|kind|status|stop|finish|source|decision|verdict|grader|part|action|purpose|protocol|thread|id|name|suite|task|variant|model|file|path)$/;

export function createRedactor(secrets: readonly string[]): Redactor {
  const distinctive = secrets.filter(isDistinctive);
  const plain = secrets.filter((secret) => !isDistinctive(secret));
  const escaped = (text: string) => stringifyJson(text).slice(1, -1);
  const forms = distinctive.flatMap((secret) => [
    secret,
    escaped(secret),
    escaped(escaped(secret)),
    encodeURIComponent(secret.toWellFormed()),
    ...base64Forms(secret),
  ]);
  const anywhere = new RegExp(anyOf(forms), 'g');
  const asWord = new RegExp(String.raw`(?:(?<![\w/-])|(?<=\\[nrt]))${anyOf(plain)}(?![\w/-]|\.\w)`, 'g');
  const shortest = Math.min(...secrets.map((secret) => secret.length));

  function scrub(given: string, field: string | undefined, options: ShapeOptions): string {
    let text = given;
    if (text.length >= shortest) {
      // A mark for each word, so that a replay without the variable can still line the text up with the suite's.
      const hide = (secret: string) => {
        options.onSecret?.(secret);
        return secret.includes('\n') ? REDACTED : secret.replace(/\S+/g, REDACTED);
      };
      if (field === 'base64') text = withoutPacked(text, distinctive);
      else if (forms.length > 0) text = text.replace(anywhere, hide);
      if (plain.length > 0 && field !== AS_KEY && !NAMING_FIELD.test(field ?? '')) text = text.replace(asWord, hide);
    }
    if (text.includes('…')) text = withoutCutSecrets(text, distinctive);
    return withoutSecretShapes(text, field, options);
  }

  // A system prompt comes again with every trial.
  let system = { given: '', scrubbed: '' };
  function stored(given: string, field?: string): string {
    if (field !== 'system') return scrub(given, field, {});
    if (given !== system.given) system = { given, scrubbed: scrub(given, field, {}) };
    return system.scrubbed;
  }

  return {
    secrets,
    text: (text) => scrub(text, undefined, {}),
    value: (value) => mapStrings(value, stored),
    forModel: (value) => mapStrings(value, (text, field) => scrub(text, field, { keepsSessions: true })),
    quoting(source) {
      const found = new Set<string>();
      mapStrings(source, (text, field) => scrub(text, field, { onSecret: (secret) => found.add(secret) }));
      const parts = partsOf([...found].flatMap((secret) => [secret, escaped(secret)]));
      return (text) => withoutParts(stored(text), parts);
    },
  };
}

/** What Base64 makes of a secret wherever it begins, as in a Basic header, less the ends that depend on its neighbours. */
function base64Forms(secret: string): string[] {
  const bytes = Buffer.from(secret);
  return [0, 1, 2]
    .map((start) => bytes.subarray(start, bytes.length - ((bytes.length - start) % 3)).toString('base64'))
    .filter((form) => form.length >= 12);
}

function partsOf(secrets: readonly string[]): Set<string> {
  const parts = new Set<string>();
  for (const secret of secrets) {
    for (let at = 0; at + SHORTEST_PART <= secret.length; at++) parts.add(secret.slice(at, at + SHORTEST_PART));
  }
  return parts;
}

function withoutParts(text: string, parts: ReadonlySet<string>): string {
  let result = '';
  let hiddenUntil = -1;
  for (let at = 0; at < text.length; at++) {
    if (parts.has(text.slice(at, at + SHORTEST_PART))) {
      if (at > hiddenUntil) result += REDACTED;
      hiddenUntil = at + SHORTEST_PART;
    } else if (at >= hiddenUntil) result += text[at];
  }
  return result;
}

/** A tool may shorten its own output before it gets here, and leave part of a secret on either side of the mark. */
function withoutCutSecrets(text: string, secrets: readonly string[]): string {
  const pieces = text.split(/(\n\[… \d+ characters cut …\]\n|…)/);
  const trim = (piece: string, index: number, secret: string) => {
    let rest = piece;
    for (let size = Math.min(secret.length, piece.length); size >= SHORTEST_PART; size--) {
      if (index < pieces.length - 1 && rest.endsWith(secret.slice(0, size))) rest = rest.slice(0, -size) + REDACTED;
      if (index > 0 && rest.startsWith(secret.slice(-size))) rest = REDACTED + rest.slice(size);
    }
    return rest;
  };
  return pieces.map((piece, index) => secrets.reduce((rest, secret) => trim(rest, index, secret), piece)).join('');
}

function withoutPacked(base64: string, secrets: readonly string[]): string {
  const bytes = Buffer.from(base64, 'base64');
  const found = secrets.filter((secret) => bytes.includes(secret));
  if (found.length === 0) return base64;
  const pattern = new RegExp(anyOf(found.map((secret) => Buffer.from(secret).toString('latin1'))), 'g');
  return Buffer.from(bytes.toString('latin1').replace(pattern, REDACTED), 'latin1').toString('base64');
}

/** For text that comes in pieces. An ending that could begin a secret waits for the next piece, or for `flush`. */
export function redactingWriter({ secrets, text }: Redactor, emit: (text: string) => void) {
  const longest = Math.max(0, ...secrets.map((secret) => secret.length));
  const beginsSecret = (ending: string) =>
    secrets.some((secret) => secret.length > ending.length && secret.startsWith(ending));
  let held = '';
  return {
    write(piece: string): void {
      const all = text(held + piece);
      let end = Math.max(0, all.length - longest);
      while (end < all.length && !beginsSecret(all.slice(end))) end++;
      held = all.slice(end);
      emit(all.slice(0, end));
    },
    flush(): void {
      emit(held);
      held = '';
    },
  };
}
