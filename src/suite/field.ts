import * as z from 'zod';
import type { PathKind } from '../core/spec/parts.ts';

export type Schema = z.core.$ZodType;

type Definition = (
  | z.ZodObject
  | z.ZodArray
  | z.ZodRecord
  | z.ZodUnion
  | z.ZodIntersection
  | z.ZodLazy
  | z.ZodPipe
  | z.ZodOptional
  | z.ZodString
)['def'];

/** Our schemas are all made with `z`, which gives each a public `def`. */
function definitionOf(schema: Schema): Definition {
  return (schema as z.ZodType).def as Definition;
}

/** The schemas that apply at one path in a file, with unions, optionals and other wrappers unwrapped. */
export class Field {
  readonly schemas: readonly Schema[];
  /** The alternatives, none of which wraps another schema. */
  readonly leaves: Schema[] = [];
  readonly pathKind: PathKind | undefined;
  readonly #members = new Map<PropertyKey, Field>();

  constructor(...schemas: Schema[]) {
    this.schemas = schemas;
    const all = [...schemas];
    for (const schema of all) {
      const inner = wrappedBy(schema);
      if (inner) all.push(...inner);
      else this.leaves.push(schema);
    }
    this.pathKind = all.map((schema) => z.globalRegistry.get(schema)?.pathKind as PathKind | undefined).find(Boolean);
  }

  /** The keys that a map here may have, where they are fixed. */
  get keys(): string[] {
    const keys = this.leaves.map(definitionOf).flatMap((def) => (def.type === 'object' ? Object.keys(def.shape) : []));
    return [...new Set(keys)];
  }

  /** Whether any JSON value will do. */
  get isFreeForm(): boolean {
    return this.leaves.length === 0 || this.takes('unknown');
  }

  takes(type: z.core.$ZodTypeDef['type']): boolean {
    return this.leaves.some((leaf) => definitionOf(leaf).type === type);
  }

  member(key: PropertyKey): Field {
    const slot = typeof key === 'number' ? 0 : key;
    let field = this.#members.get(slot);
    if (!field) {
      field = new Field(...this.leaves.flatMap((leaf) => memberOf(leaf, key) ?? []));
      this.#members.set(slot, field);
    }
    return field;
  }

  at(path: readonly PropertyKey[]): Field {
    return path.reduce<Field>((field, key) => field.member(key), this);
  }
}

function wrappedBy(schema: Schema): readonly Schema[] | undefined {
  const def = definitionOf(schema);
  if (def.type === 'union') return def.options;
  if (def.type === 'intersection') return [def.left, def.right];
  if (def.type === 'lazy') return [def.getter()];
  if (def.type === 'pipe') {
    return ['transform', 'unknown'].includes(definitionOf(def.in).type) ? [def.out] : [def.in];
  }
  return 'innerType' in def ? [def.innerType] : undefined;
}

function memberOf(schema: Schema, key: PropertyKey): Schema | undefined {
  const def = definitionOf(schema);
  if (typeof key === 'number') return def.type === 'array' ? def.element : undefined;
  if (def.type === 'record') return def.valueType;
  return def.type === 'object' && Object.hasOwn(def.shape, key) ? def.shape[String(key)] : undefined;
}

export function valueAt(value: unknown, path: readonly PropertyKey[]): unknown {
  return path.reduce<unknown>(
    (parent, key) =>
      typeof parent === 'object' && parent && Object.hasOwn(parent, key) ? Reflect.get(parent, key) : undefined,
    value,
  );
}
