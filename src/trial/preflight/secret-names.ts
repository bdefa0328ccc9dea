import { ConfigError } from '../../base/error.ts';
import { createRedactor, type Redactor } from '../../core/secrets/redact.ts';
import { isDistinctive } from '../../core/secrets/values.ts';
import type { Cell } from '../../plan/plan.ts';

/** Names pair the tasks of two runs and become the paths of cassettes, so they cannot be scrubbed. Throws `ConfigError`. */
export function refuseSecretNames(cells: readonly Cell[], { secrets }: Redactor): void {
  // Plain words in a variable such as PROJECT_KEY may well be a suite's name too.
  const { text } = createRedactor(secrets.filter((secret) => isDistinctive(secret) && /\d/.test(secret)));
  const checked = new Set<string>();
  for (const { suite, task, variant, agent } of cells) {
    // A variant that is named after its model is no secret, whatever variable also holds that name.
    for (const name of [suite.name, task.id, ...(variant === agent.model.id ? [] : [variant])]) {
      if (checked.has(name)) continue;
      checked.add(name);
      if (text(name) === name) continue;
      const message = `the name ${text(name)} holds a secret, which would reach cassettes and baselines; choose another`;
      throw new ConfigError([{ file: text(suite.file), message }]);
    }
  }
}
