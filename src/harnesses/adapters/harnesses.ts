import type { ProgramSpec } from '../../core/spec/harness.ts';
import { claudeCode } from './claude-code.ts';
import { codex } from './codex.ts';
import { command } from './command.ts';
import type { Harness } from './harness.ts';

export function harnessOf({ name }: ProgramSpec): Harness {
  return name ? { 'claude-code': claudeCode, codex }[name] : command;
}
