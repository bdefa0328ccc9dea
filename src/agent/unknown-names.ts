import { matchesWildcard } from '../base/wildcard.ts';
import type { Parts } from './parts/schema.ts';

/** The names and patterns in an agent's parts that fit none of `names`. Each would switch something off in silence. */
export function strayNames(parts: Parts, names: readonly string[]): { key: keyof Parts; pattern: string }[] {
  return writtenNames(parts).filter(({ pattern }) => !names.some((name) => matchesWildcard(pattern, name)));
}

export function writtenNames({ marks, guard, context, router, subagents }: Parts) {
  const toolsOf = (byName: Record<string, { tools?: string[] | undefined }> | null | undefined) =>
    Object.values(byName ?? {}).flatMap(({ tools = [] }) => tools);
  const written: [keyof Parts, readonly string[] | undefined][] = [
    ['marks', Object.keys(marks ?? {})],
    ['guard', guard?.tools],
    ['context', context?.on_demand],
    ['router', toolsOf(router?.routes)],
    ['subagents', toolsOf(subagents)],
  ];
  return written.flatMap(([key, patterns = []]) =>
    patterns.flatMap((pattern) => (pattern === '*' ? [] : { key, pattern })),
  );
}

/** The tools that the parts themselves bring. */
export function namesFromParts({ memory, context, subagents }: Parts): string[] {
  return [
    ...(memory ? ['remember', 'forget', 'recall'] : []),
    ...(context ? ['read_output', 'load_tools', 'use_tool'] : []),
    ...Object.keys(subagents ?? {}),
  ];
}
