import type { Marked } from '../agent/policy/decision.ts';
import { type Action, type Harness, SERVER_NAME } from './adapters/harness.ts';

export const TRAITS = new Map<string, Marked>([
  ['read', { effect: 'read' }],
  ['list', { effect: 'read' }],
  ['search', { effect: 'read' }],
  ['write', { effect: 'edit' }],
  ['edit', { effect: 'edit' }],
]);

/**
 * Translates between a program's names for tools and the suite's, so that scripts, rules and graders suit any harness.
 */
export class ToolNames {
  readonly #harness: Harness;
  readonly #served: readonly string[];
  readonly #isConfined: boolean;

  constructor(harness: Harness, served: readonly string[], isConfined: boolean) {
    this.#harness = harness;
    this.#served = served;
    this.#isConfined = isConfined;
  }

  /** The suite's tool behind a program's name for it. MCP clients add the server's name, and some replace dashes. */
  served(name: string): string | undefined {
    const bare = name.replace(new RegExp(`^(mcp__)?${SERVER_NAME}__?`), '');
    return this.#served.find((one) => one === name || one === bare || one.replaceAll('-', '_') === bare);
  }

  read({ name, args }: Action): Action[] {
    const served = this.served(name);
    return (!served && this.#harness.tools?.read({ name, args })) || [{ name: served ?? name, args }];
  }

  write({ name, args }: Action, offered: readonly string[]): Action {
    const { tools } = this.#harness;
    const asOffered = offered.find((one) => one === name || this.served(one) === name);
    if (asOffered || !tools) return { name: asOffered ?? name, args };
    return tools.write({ name: this.#served.includes(name) ? `mcp__${SERVER_NAME}__${name}` : name, args }, offered);
  }

  /** What the gate should know of one of the program's own tools. */
  traitsOf(name: string): Marked {
    const { tools } = this.#harness;
    if (!tools) return {};
    if (tools.harmless.includes(name)) return { effect: 'read', isHousekeeping: true };
    return TRAITS.get(name) ?? { needsPolicy: !this.#isConfined };
  }
}
