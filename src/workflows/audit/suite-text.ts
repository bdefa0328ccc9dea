import { Document, isCollection, isMap, isSeq, visit } from 'yaml';
import { copyAsJson, isRecord, stringifyJson } from '../../base/json/json.ts';
import { hasPlaceholder } from '../../suite/placeholders.ts';

const HEADER = [
  ' Written by `evals audit --write`: tasks for the guards that no other task noticed.',
  ' Every model here is the stub and every tool a fake. Edit it as you would any suite.',
].join('\n');
/** A map or list up to this long stands on one line. A longer one that comes again is written once. */
const LINE_CHARS = 80;

export function suiteText(suite: object): string {
  const document = new Document(shared(copyAsJson(suite), new Map()), { anchorPrefix: 'same' });
  document.commentBefore = HEADER;
  visit(document, {
    Pair(_, { key, value }) {
      const name = String(key);
      if (!isCollection(value)) return;
      if (!isSeq(value) || !['tasks', 'script', 'expect'].includes(name)) {
        value.flow =
          name === 'returns' || stringifyJson(value.toJS(document, { maxAliasCount: -1 })).length <= LINE_CHARS;
        return;
      }
      for (const [index, item] of value.items.entries()) {
        if (isMap(item) && name === 'tasks') item.spaceBefore = index > 0;
        if (isMap(item) && name === 'script') item.flow = !item.has('calls');
      }
    },
  });
  return document.toString({ lineWidth: 120 });
}

/** Equal long parts become one object, which YAML writes as an alias. Braces are kept from being read as placeholders. */
function shared(value: unknown, seen: Map<string, unknown>): unknown {
  if (typeof value === 'string')
    return value.replace(/\{\{[^{}]*\}\}/g, (one) => (hasPlaceholder(one) ? `\\${one}` : one));
  if (typeof value !== 'object' || value === null) return value;
  const text = stringifyJson(value);
  const copy =
    seen.get(text) ??
    (isRecord(value)
      ? Object.fromEntries(Object.entries(value).map(([key, member]) => [key, shared(member, seen)]))
      : Object.values(value).map((member) => shared(member, seen)));
  if (text.length > LINE_CHARS) seen.set(text, copy);
  return copy;
}
