export { StrictReplay as Player } from './strict.ts';
