import { closest, distance } from 'fastest-levenshtein';
import type * as z from 'zod';
import { longInteger } from '../base/json/integers.ts';
import { formatPath, isRecord, stringifyJson } from '../base/json/json.ts';
import { clip } from '../base/text.ts';
import { type Field, valueAt } from './field.ts';
import type { KeyPath } from './findings.ts';

type Issue = z.core.$ZodIssue;

export interface Explanation {
  at: KeyPath;
  message: string;
  /** For an unknown key: the one that was probably meant. */
  meant?: KeyPath;
}

const TYPE_WORDS: Record<string, string> = {
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'a boolean',
  array: 'a list',
  object: 'a map',
  record: 'a map',
};

/** What other tools call our keys. */
const SYNONYMS: Record<string, string> = {
  assert: 'expect',
  assertions: 'expect',
  graders: 'expect',
  cases: 'tasks',
  tests: 'tasks',
  input: 'prompt',
  name: 'id',
  parameters: 'input',
  system_prompt: 'system',
  vars: 'dataset',
};

export function isNear(word: string, known: string): boolean {
  return distance(word.toLowerCase(), known.toLowerCase()) <= Math.max(1, Math.round(known.length / 3));
}

export function showValue(value: unknown): string {
  if (value === null) return 'nothing';
  if (Array.isArray(value)) return 'a list';
  return isRecord(value) ? 'a map' : clip(stringifyJson(value), 60);
}

/** Turns zod's issues with `value` into messages for the person who wrote it. */
export function explain(issues: readonly Issue[], field: Field, value: unknown): Explanation[] {
  const all = issues.flatMap((issue) => explainIssue(issue, [], field, value));
  const misspelt = new Set(all.flatMap(({ meant }) => (meant ? formatPath(meant) : [])));
  return all.filter(({ at }) => !misspelt.has(formatPath(at)) || valueAt(value, at) !== undefined);
}

function explainIssue(issue: Issue, base: KeyPath, root: Field, whole: unknown): Explanation[] {
  const path = [...base, ...issue.path];
  // A shorthand such as `look: allow` is checked in its long form, whose keys the user never wrote.
  const at = typeof valueAt(whole, path.slice(0, -1)) === 'string' ? path.slice(0, -1) : path;
  const value = valueAt(whole, at);
  const name = formatPath(at.slice(at.findLastIndex((key) => typeof key === 'string')));
  const say = (message: string) => [
    { at, message: name ? `\`${name}\`${message}` : message.replace(/^: /, '').replace(/^ /, 'this ') },
  ];
  if (issue.code === 'unrecognized_keys') return issue.keys.map((key) => unknownKey(key, at, root));
  if (issue.code === 'invalid_key') return say(`: ${issue.issues[0]?.message}`);
  if (value === undefined && (issue.code !== 'custom' || root.at(at).isFreeForm)) return say(' is missing');
  const expected = expectedBy(issue);
  if (expected) {
    if (typeof value === 'string' && longInteger(value) && expected.some((kind) => kind.endsWith(' number'))) {
      return say(` has too many digits: a number here must be within ±${Number.MAX_SAFE_INTEGER}`);
    }
    const needsQuotes = expected.includes('text') && (typeof value === 'number' || typeof value === 'boolean');
    const choices = [...new Set(expected)].join(', ').replace(/, (?!.*, )/, ' or ');
    return say(` must be ${choices}, not ${showValue(value)}${needsQuotes ? '; put it in quotes' : ''}`);
  }
  if (issue.code === 'invalid_union') {
    const [nearest] = issue.errors.filter((branch) => !wrongKind(branch)).sort((a, b) => a.length - b.length);
    if (nearest) return nearest.flatMap((inner) => explainIssue(inner, at, root, whole));
  }
  if (issue.code === 'too_small' && issue.origin === 'number') {
    return say(` must be ${issue.inclusive ? 'at least' : 'above'} ${issue.minimum}, not ${value}`);
  }
  if (issue.code === 'too_small' && issue.minimum === 1 && issue.message.startsWith('Too small')) {
    return say(' must not be empty');
  }
  return issue.message.startsWith(`\`${name}\``) ? [{ at, message: issue.message }] : say(`: ${issue.message}`);
}

/** The types that were expected, when the issue is a wrong type. */
function expectedBy(issue: Issue): string[] | undefined {
  if (issue.code === 'invalid_type') return [TYPE_WORDS[issue.expected] ?? issue.expected];
  if (issue.code === 'invalid_value') return issue.values.map((value) => `\`${String(value)}\``);
  if (issue.code !== 'invalid_union' || issue.errors.length === 0) return undefined;
  const kinds = issue.errors.map(wrongKind);
  return kinds.every((kind) => kind !== undefined) ? kinds.flat() : undefined;
}

function wrongKind([first]: readonly Issue[]): string[] | undefined {
  return first?.path.length === 0 ? expectedBy(first) : undefined;
}

function unknownKey(key: string, parent: KeyPath, root: Field): Explanation {
  const field = root.at(parent);
  const keys = field.keys.filter((known) => known !== key && known !== '$schema');
  const at = [...parent, key];
  const say = (hint: string) => ({ at, message: `unknown key \`${key}\`${hint}` });
  if (keys.length === 0) return say('');
  const word = closest(key.toLowerCase(), [
    ...keys,
    ...Object.keys(SYNONYMS).filter((other) => keys.includes(SYNONYMS[other] ?? '')),
  ]);
  const meant = keys.includes(word) ? word : (SYNONYMS[word] ?? word);
  if (isNear(key, word)) return { ...say(`; did you mean \`${meant}\`?`), meant: [...parent, meant] };
  const inner = keys.find((known) => field.member(known).keys.includes(key));
  if (inner) return say(` here; it belongs under \`${inner}\``);
  if (parent.some((_, depth) => root.at(parent.slice(0, depth)).keys.includes(key))) {
    return say(' here; it belongs further out, so check its indentation');
  }
  return say(`; the nearest is \`${closest(key, keys)}\`, of: ${keys.join(', ')}`);
}
