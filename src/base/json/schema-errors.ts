import { unescape as unescapeUri } from 'node:querystring';
import type { OutputUnit, Schema } from '@cfworker/json-schema';
import { entryOf } from '../maps.ts';
import { clip } from '../text.ts';
import { formatPath, stringifyJson } from './json.ts';
import type { Resolve } from './schema-references.ts';

// Errors are read by the standard's output fields alone: `keyword`, `keywordLocation` and `instanceLocation`.

export const MAX_LISTED = 5;
const MAX_REASONS = 1000;

/** Keywords whose error says only that a subschema failed, which has errors of its own. */
const APPLICATORS =
  /^(\$\w*[rR]ef|allOf|if|dependentSchemas|properties|items|(additional|unevaluated|pattern|prefix)(Properties|Items))$/;

const BOUNDS: Record<string, string> = {
  minimum: 'be at least #',
  maximum: 'be at most #',
  exclusiveMinimum: 'be above #',
  exclusiveMaximum: 'be below #',
  multipleOf: 'be a multiple of #',
  minLength: 'have at least # characters',
  maxLength: 'have at most # characters',
  minItems: 'have at least # items',
  maxItems: 'have at most # items',
  const: 'be #',
  enum: 'be one of #',
  pattern: 'match the pattern #',
  format: 'have the format #',
};

/** One sentence for each way in which `whole` breaks the schema `root`. */
export function describeErrors(errors: OutputUnit[], root: Schema, resolve: Resolve, whole: unknown): string[] {
  const ruleAt = (keys: string[]) =>
    keys.reduce<unknown>((node, key) => {
      const member = Object(node)[key];
      return key === '$ref' && typeof member === 'string' ? resolve(Object(node), member) : member;
    }, root);

  const byValue = new Map<string, OutputUnit[]>();
  for (const error of errors) entryOf(byValue, error.instanceLocation, () => []).push(error);
  /** The errors about the same value, and about each value that holds it, nearest first. */
  const around = ({ instanceLocation }: OutputUnit) =>
    instanceLocation
      .split('/')
      .map((_, index, keys) => byValue.get(keys.slice(0, keys.length - index).join('/')) ?? []);

  /** The schema `false` has no keyword, so its place is that of the keyword which applied it. */
  function placeOf(error: OutputUnit): string {
    if (error.keyword !== 'false') return error.keywordLocation;
    const [same = [], outer = []] = around(error);
    const holdsFalse = ({ keyword, keywordLocation }: OutputUnit) => {
      const rule = keyword === 'false' ? undefined : ruleAt(pointerKeys(keywordLocation));
      return rule === false || Object.values(Object(rule)).includes(false);
    };
    return `${(outer.find(holdsFalse) ?? same.find(holdsFalse))?.keywordLocation ?? '#'}/false`;
  }

  const summaries = new Set(
    errors.filter(({ keyword }) => /^(anyOf|oneOf|propertyNames|dependencies|m\w+Contains|contains)$/.test(keyword)),
  );
  const children = new Map<OutputUnit | undefined, OutputUnit[]>();
  const listed = errors.filter(({ keyword }) => !APPLICATORS.test(keyword)).slice(0, 2 * MAX_REASONS);
  for (const error of listed) {
    const place = placeOf(error);
    // `unevaluatedProperties` also rejects a declared property that failed, which has its own error.
    const isRepeat =
      place.endsWith('/unevaluatedProperties/false') &&
      listed.some(
        (other) => other.keyword !== 'false' && `${other.instanceLocation}/`.startsWith(`${error.instanceLocation}/`),
      );
    if (isRepeat) continue;
    const [parent] = (summaries.size > 0 ? around(error).flat() : [])
      .filter((outer) => summaries.has(outer) && place.startsWith(`${outer.keywordLocation}/`))
      .sort((left, right) => right.keywordLocation.length - left.keywordLocation.length);
    entryOf(children, parent, () => []).push(error);
  }

  function describe(error: OutputUnit): string[] {
    const { keyword } = error;
    const { path, value } = follow(whole, error.instanceLocation);
    const subject = path.length > 0 ? `\`${formatPath(path)}\`` : 'the value';
    if (keyword === 'false') return [`${subject} is not allowed`];
    const inner = children.get(error);
    if (inner && /^(any|one)Of$/.test(keyword)) {
      const options = [...new Set(inner.flatMap(describe))].slice(0, MAX_LISTED);
      return [`${subject} fits none of its options (${options.join(', or ')})`];
    }
    const holder: Schema = Object(ruleAt(pointerKeys(error.keywordLocation).slice(0, -1)));
    if (keyword === 'required' && holder.required) {
      const missing = holder.required.filter((key) => !Object.hasOwn(Object(value), key));
      return missing.map((key) => `\`${formatPath([...path, key])}\` is required`);
    }
    return [`${subject} ${requirement(error, holder, value)}`];
  }
  return (children.get(undefined) ?? []).slice(0, MAX_REASONS).flatMap(describe);
}

function requirement({ keyword, error }: OutputUnit, holder: Schema, value: unknown): string {
  const rule: unknown = holder[keyword];
  const actual = `, not ${clip(stringifyJson(value) ?? 'nothing', 80)}`;
  if (keyword === 'type' && rule) return `must be of type ${[rule].flat().join(' or ')}${actual}`;
  // In draft 4, a flag beside the bound makes it exclusive.
  const exclusive = keyword.replace(/^m(?=(in|ax)imum$)/, 'exclusiveM');
  const bound = BOUNDS[holder[exclusive] === true ? exclusive : keyword];
  if (bound && rule !== undefined) return `must ${bound.replace('#', () => clip(stringifyJson(rule), 400))}${actual}`;
  return `breaks \`${keyword}\`: ${error.replace(/^Instance /, 'it ').replace(/\.$/, '')}`;
}

function pointerKeys(pointer: string): string[] {
  const keys = pointer.split('/').slice(1);
  return keys.map((key) => unescapeUri(key).replaceAll('~1', '/').replaceAll('~0', '~'));
}

function follow(whole: unknown, pointer: string): { path: (string | number)[]; value: unknown } {
  let value = whole;
  const path = pointerKeys(pointer).map((key) => {
    const step = Array.isArray(value) ? Number(key) : key;
    value = Object(value)[key];
    return step;
  });
  return { path, value };
}
