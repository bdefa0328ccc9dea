export type { TaskOptions } from '../execution/baseline/chosen-tasks.ts';
export { type GraderMatchers, matchers, runTask, type Trial } from './matchers.ts';
export { describeSuite } from './suite.ts';
