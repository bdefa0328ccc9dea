import { EVENT_ID, type Event, getScalarValue, parseEvents, YAMLException } from 'js-yaml';
import { MAX_DEPTH } from '../base/json/json.ts';

/** Where a value starts in the text. A map's children are its keys and values in turn. */
interface Node {
  offset: number;
  /** For an alias, the anchored node's. */
  content: { event: Event; children: Node[] };
}

/** Finds the line of a key in YAML or JSON text, or of its nearest ancestor that is there. */
export function lineFinder(text: string): (path: readonly PropertyKey[]) => number {
  const root = parseTree(text);

  function member({ content: { event, children } }: Node, key: PropertyKey): { key: Node; value: Node } | undefined {
    if (event.type === EVENT_ID.SEQUENCE) {
      const item = children[Number(key)];
      return item && { key: item, value: item };
    }
    const pairNamed = (name: string) => {
      const index = children.findIndex(
        ({ content: { event } }, at) =>
          at % 2 === 0 && event.type === EVENT_ID.SCALAR && getScalarValue(text, event) === name,
      );
      return index < 0 ? undefined : { key: children[index] as Node, value: children[index + 1] as Node };
    };
    const own = pairNamed(String(key));
    const merged = own ? undefined : pairNamed('<<')?.value;
    if (!merged) return own;
    const maps = merged.content.event.type === EVENT_ID.SEQUENCE ? merged.content.children : [merged];
    return maps.map((map) => member(map, key)).find(Boolean);
  }

  const lineEnds = Array.from(text.matchAll(/\n/g), ({ index }) => index);
  return (path) => {
    if (!root) return 1;
    let { offset } = root;
    let node = root;
    for (const key of path) {
      const found = member(node, key);
      if (!found) break;
      // An empty value has no offset.
      if (found.key.offset >= 0) offset = found.key.offset;
      node = found.value;
    }
    return lineEnds.findLastIndex((end) => end < offset) + 2;
  };
}

/** The first document that has content. Undefined for text that is not YAML. */
function parseTree(text: string): Node | undefined {
  let events: Event[];
  try {
    events = parseEvents(text, { maxDepth: MAX_DEPTH });
  } catch (error) {
    if (error instanceof YAMLException) return undefined;
    throw error;
  }
  const documents: Node[] = [];
  const open: Node[][] = [];
  const anchors = new Map<string, Node['content']>();
  for (const event of events) {
    if (event.type === EVENT_ID.DOCUMENT) open.push(documents);
    else if (event.type === EVENT_ID.POP) open.pop();
    else {
      const anchor = text.slice(event.anchorStart, event.anchorEnd);
      const content: Node['content'] = { event, children: [] };
      if (event.type === EVENT_ID.ALIAS) {
        open.at(-1)?.push({ offset: event.anchorStart, content: anchors.get(anchor) ?? content });
        continue;
      }
      if (anchor) anchors.set(anchor, content);
      open.at(-1)?.push({ offset: event.type === EVENT_ID.SCALAR ? event.valueStart : event.start, content });
      if (event.type !== EVENT_ID.SCALAR) open.push(content.children);
    }
  }
  return documents.find(({ offset }) => offset >= 0);
}
