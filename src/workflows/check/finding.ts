import type { Problem } from '../../base/error.ts';
import type { Spot } from '../../execution/offline/places.ts';

/** What `evals check` can find, with the severity of each. */
export const LEVELS = {
  'script-fails': 'error',
  'bad-recording': 'error',
  'no-recording': 'warning',
  'idle-passes': 'warning',
  'denial-not-reached': 'warning',
  'unknown-tool': 'warning',
  'unknown-argument': 'warning',
  'risky-setup': 'warning',
  'orphaned-recording': 'warning',
  'not-checked': 'note',
} as const;

/** Without a `spot`, it names its own file. */
export interface Notice extends Problem {
  kind: keyof typeof LEVELS;
  spot?: Spot;
  /** The rows of a dataset share a spot, and are then reported together. */
  task?: string;
}
