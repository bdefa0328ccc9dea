import type { Schema } from '@cfworker/json-schema';

/** Every part of a schema by its URIs, as the validator's `dereference` gives them. */
export type Lookup = Record<string, Schema | boolean>;

/** What a reference written in `node` points to, or undefined when that is not in the schema. */
export type Resolve = (node: object, reference: unknown) => Schema | boolean | undefined;

export function resolverFor(lookup: Lookup): Resolve {
  // A part inside a nested `$id` has a URI under each enclosing resource. The shortest pointer is from the nearest.
  const uris = new Map<unknown, string>();
  const depth = (uri: string) => uri.split('#')[1]?.split('/').length ?? 0;
  for (const [uri, node] of Object.entries(lookup)) {
    const known = uris.get(node);
    if (known === undefined || depth(uri) < depth(known)) uris.set(node, uri);
  }
  const targets = new Map(Object.entries(lookup).map(([uri, node]) => [decoded(uri), node]));
  return (node, reference) => {
    const base = uris.get(node);
    if (typeof reference !== 'string' || !URL.canParse(reference, base)) return undefined;
    return targets.get(decoded(new URL(reference, base).href.replace(/#$/, '')));
  };
}

/** One form for the ways in which a URI can be percent-encoded. A stray `%` stands for itself. */
function decoded(uri: string): string {
  try {
    return decodeURI(uri);
  } catch {
    return uri;
  }
}
