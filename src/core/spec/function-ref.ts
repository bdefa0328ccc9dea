/** A suite that is given as an object has these references, where a file has the paths of modules. */
export const FUNCTION_PREFIX = 'function:';

/** The functions, tools and agents of such a suite, by reference. */
export type Functions = ReadonlyMap<string, unknown>;

export function isFunctionRef(module: string | undefined): boolean {
  return module?.startsWith(FUNCTION_PREFIX) ?? false;
}
