import type { JsonObject } from '../../base/json/json.ts';
import { textOf } from '../../providers/fields.ts';
import { workspacePath } from '../file-arguments.ts';
import type { Action } from './harness.ts';

const HEADER = /^\s*\*\*\* (Add File|Update File|Delete File|Move to):(.*)$/;

/** One action for each file that a patch touches: a new one is a `write`, and any other change an `edit`. */
export function readPatch(patch: string): Action[] {
  const sections: { verb: string; path: string; lines: string[] }[] = [];
  for (const line of patch.split(/\r?\n/)) {
    const [, verb, path = ''] = HEADER.exec(line) ?? [];
    if (verb) sections.push({ verb, path: workspacePath(path.trim()), lines: [] });
    else sections.at(-1)?.lines.push(line);
  }
  if (sections.length === 0) return [{ name: 'edit', args: { patch } }];
  return sections.map(({ verb, path, lines }): Action => {
    const side = (sign: string) => lines.flatMap((line) => (line[0] === sign || line[0] === ' ' ? line.slice(1) : []));
    if (verb === 'Add File') return { name: 'write', args: { path, content: [...side('+'), ''].join('\n') } };
    if (verb === 'Move to') return { name: 'write', args: { path } };
    return { name: 'edit', args: { path, old_text: side('-').join('\n'), new_text: side('+').join('\n') } };
  });
}

export function writePatch(name: 'write' | 'edit', { path, content, old_text, new_text }: JsonObject): string {
  const signed = (sign: string, text: unknown) =>
    textOf(text)
      ? textOf(text)
          .replace(/\n$/, '')
          .split('\n')
          .map((line) => sign + line)
      : [];
  const section =
    name === 'write'
      ? [`*** Add File: ${textOf(path)}`, ...signed('+', content)]
      : [`*** Update File: ${textOf(path)}`, '@@', ...signed('-', old_text), ...signed('+', new_text)];
  return ['*** Begin Patch', ...section, '*** End Patch'].join('\n');
}
