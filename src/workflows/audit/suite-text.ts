import { COLLECTION_STYLE, type Node, visit } from 'js-yaml';
import { copyAsJson, isRecord, stringifyJson } from '../../base/json/json.ts';
import { hasPlaceholder } from '../../suite/placeholders.ts';
import { yamlText } from '../../suite/yaml-text.ts';

const HEADER = [
  'Written by `evals audit --write`: tasks for the guards that no other task noticed.',
  'Every model here is the stub and every tool a fake. Edit it as you would any suite.',
];
/** A map or list up to this long is written on one line. A longer one that repeats is written once, with aliases. */
const LINE_CHARS = 80;

export function suiteText(suite: object): string {
  return yamlText(HEADER, shared(copyAsJson(suite), new Map()), {
    lineWidth: 120,
    flowBracketPadding: true,
    transform: (documents) =>
      visit(documents, (node) => {
        if (node.kind === 'mapping') for (const { key, value } of node.items) layOut(textOf(key), value);
      }),
  });
}

function layOut(name: string, value: Node): void {
  if (value.kind !== 'mapping' && value.kind !== 'sequence') return;
  if (value.kind === 'mapping' || !['tasks', 'script', 'expect'].includes(name)) {
    if (name === 'returns' || widthOf(value) <= LINE_CHARS) value.style = COLLECTION_STYLE.FLOW;
    return;
  }
  for (const [index, item] of value.items.entries()) {
    if (item.kind !== 'mapping') continue;
    if (name === 'tasks' && index > 0) item.blankBefore = 1;
    if (name === 'script' && !item.items.some(({ key }) => textOf(key) === 'calls')) item.style = COLLECTION_STYLE.FLOW;
  }
}

function textOf(node: Node): string {
  return node.kind === 'scalar' ? node.value : '';
}

/** About how many characters `node` takes on one line. */
function widthOf(node: Node): number {
  if (node.kind === 'scalar') return node.value.length;
  if (node.kind === 'alias') return node.anchor.length + 1;
  const parts = node.kind === 'sequence' ? node.items : node.items.flatMap(({ key, value }) => [key, value]);
  return parts.reduce((sum, part) => sum + widthOf(part) + 2, 2);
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
