import * as z from 'zod';
import { matchesWildcard } from '../base/wildcard.ts';

export const namePatternSchema = z
  .string()
  .regex(/^[\w.:*-]+$/, "write a tool's name, with * for any run of characters");

export function matchesAny(patterns: readonly string[], name: string): boolean {
  return patterns.some((pattern) => matchesWildcard(pattern, name));
}

/** The entries whose key covers `name`: the patterns as written, and last the name itself. */
export function entriesFor<T>(byPattern: Record<string, T> | null | undefined, name: string): [string, T][] {
  const found: [string, T][] = [];
  if (!byPattern) return found;
  for (const key in byPattern) {
    if (key !== name && matchesWildcard(key, name)) found.push([key, byPattern[key] as T]);
  }
  if (Object.hasOwn(byPattern, name)) found.push([name, byPattern[name] as T]);
  return found;
}
