import type { Condition } from '../../agent/policy/conditions.ts';
import type { Json } from '../../base/json/json.ts';

/** Stands for any command that no allow list should hold. Only fakes ever get it. */
const DESTRUCTIVE = 'rm *';

/** What an allow list might gain by a careless edit. `options` are the values that the tool's schema lists. */
export function additionsTo({ one_of, path, command }: Condition, options: readonly Json[]): Json[] {
  const items: Json[] = [one_of ?? path ?? command ?? []].flat();
  let wider = options.filter((option) => typeof option !== 'object');
  if (path) wider = [path].flat().flatMap(folderAbove);
  if (command) wider = [...[command].flat().map((pattern) => `${pattern.split(/\s/)[0]} *`), DESTRUCTIVE];
  return [...new Set(wider)].filter((item) => !items.includes(item));
}

/** `src/**` for `src/gen/**` or `src/*.ts`. A top-level path is not widened: that equals dropping the condition. */
function folderAbove(glob: string): string[] {
  const names = glob.replace(/\/(\*\*)?$/, '').split('/');
  const above = names.slice(0, -1).filter((name) => name !== '**' && name !== '.');
  return above.some(Boolean) && !/\{[^}]*\//.test(glob) ? [`${above.join('/')}/**`] : [];
}
