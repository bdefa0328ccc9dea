import type { TrialSetup } from '../../agent/build-agent.ts';
import type { AgentConfig } from '../../agent/config.ts';
import type { Agent } from '../../core/runtime/agent.ts';
import type { Task } from '../../suite/types.ts';
import type { Session } from '../../tools/user-code/session.ts';
import type { AgentContext } from '../context.ts';
import type { TrialToolbox } from '../toolbox.ts';

/** A trial with the suite's models, tools and modules wired to its journal. */
export interface WiredTrial extends TrialSetup {
  toolbox: TrialToolbox;
  /** The worker that runs the user's modules for this trial. */
  session: Session;
  suiteFile: string;
}

/** One way to run an agent. `registry.ts` lists them all. */
export interface AgentKind {
  /** As messages name it. */
  name(config: AgentConfig): string;
  /** What the suite asks for that this kind cannot enforce. Any problem stops the run before it starts. */
  problems?(config: AgentConfig, tasks: readonly Task[]): string[];
  /** Whether it brings a shell that it may use when there is no policy. */
  hasShellByDefault?(config: AgentConfig): boolean;
  /** Patterns for text of its own that differs from run to run, and is no drift. */
  masks?(config: AgentConfig): readonly string[];
  /** Called once for all trials of a configuration. */
  create(config: AgentConfig, context: AgentContext): Agent<WiredTrial, unknown>;
}
