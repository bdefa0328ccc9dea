import { dirname, resolve } from 'node:path';
import type { AgentLayer } from '../../agent/config.ts';
import { stringifyJson } from '../../base/json/json.ts';
import { entryOf } from '../../base/maps.ts';
import { readTextFile } from '../../base/text-file.ts';
import type { Cell } from '../../plan/plan.ts';
import { valueAt } from '../../suite/field.ts';
import { type KeyPath, type Source, sourceAt } from '../../suite/findings.ts';
import { lineFinder } from '../../suite/lines.ts';
import { taskPath } from '../../suite/locate.ts';
import { parseYaml } from '../../suite/yaml-values.ts';

/** Where something is written. */
export interface Spot {
  source: Source;
  at: KeyPath;
  isPolicyFile?: boolean;
}

export const within = (spot: Spot, ...keys: KeyPath): Spot => ({ ...spot, at: [...spot.at, ...keys] });

export const spotKey = ({ source, at }: Spot) => stringifyJson([source.path, at]);

/** The `agent:` maps that make a cell's agent, the one that wins first. */
export function layersOf({ suite, task, variant }: Cell): { layer: AgentLayer; spot: Spot }[] {
  const [name = ''] = variant.split('@');
  const layers: [AgentLayer | undefined, KeyPath][] = [
    [task.agent, task.agent ? [...taskPath(suite, task), 'agent'] : []],
    [(task.suiteVariants ?? suite.variants)?.[name], ['variants', name]],
    [task.suiteAgent ?? suite.agent, ['agent']],
  ];
  return layers.flatMap(([layer, at]) => (layer ? { layer, spot: { source: suite, at } } : []));
}

/** Traces the parts of a loaded agent back to their files and lines. */
export class Places {
  readonly #cwd: string;
  readonly #written = new Map<string, unknown>();
  readonly #finders = new Map<string, ReturnType<typeof lineFinder>>();

  constructor(cwd: string) {
    this.#cwd = cwd;
  }

  /** Where the cell's agent has this key from. For a policy file, that is the file. */
  of(cell: Cell, key: keyof AgentLayer): Spot {
    const { suite } = cell;
    const holder = layersOf(cell).find(({ layer }) => layer[key] !== undefined);
    const spot = within(holder?.spot ?? { source: suite, at: ['agent'] }, key);
    if (key !== 'policy' || !holder) return spot;
    const parse = () => parseYaml(readTextFile(suite.path, suite.file), suite.file).value;
    const written = valueAt(entryOf(this.#written, suite.path, parse), spot.at);
    const path = typeof written === 'string' ? resolve(dirname(suite.path), written.replaceAll('\\', '/')) : '';
    return suite.files.includes(path) ? { source: sourceAt(path, this.#cwd), at: [], isPolicyFile: true } : spot;
  }

  locate({ source, at }: Spot): { file: string; line: number } {
    const finder = entryOf(this.#finders, source.path, () => lineFinder(readTextFile(source.path, source.file)));
    return { file: source.file, line: finder(at) };
  }
}
