import { HarnessError } from '../../base/error.ts';
import type { SandboxOptions } from '../../core/spec/workspace.ts';
import { Shell } from '../../sandbox/shell.ts';

/** Whether a command can touch nothing but its trial's own folders. */
export function isSealed({ unconfined, hosts = [] }: SandboxOptions): boolean {
  return !unconfined && hosts.length === 0;
}

export class SealedShell extends Shell {
  override async require(options: SandboxOptions): Promise<void> {
    if (!isSealed(options)) throw new HarnessError('its command has no recording, and could reach past its workspace');
    await super.require(options);
  }
}

/** A `command` grader is answered by its recording or not at all. */
export class NoShell extends Shell {
  override require(): Promise<never> {
    return Promise.reject(new HarnessError('its command has no recording, and an audit runs none'));
  }
}
