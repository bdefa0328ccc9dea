import { runHarness } from '../../agent/build-agent.ts';
import type { AgentConfig } from '../../agent/config.ts';
import type { AgentContext } from '../context.ts';
import type { AgentKind } from './kind.ts';
import { type Play, preparePlay } from './play.ts';

export const kind: AgentKind = { name: () => 'the reference loop', create: () => ({ play: runHarness }) };

/** For checks and audits, which vary the configuration and play only the reference loop. */
export function prepareReferenceAgent(config: AgentConfig, context: AgentContext): Promise<Play> {
  return preparePlay(kind.create(config, context), config, context);
}
