import { expect, test } from 'vitest';
import { project } from '../support/project.ts';
import { suiteOf } from '../support/suites.ts';

const NEVER = 'new Promise(() => {})';
const STALLED = 'can never resolve';
const provider = { model: { id: 'custom/m', provider: './own.mjs' }, limits: { timeout_seconds: 1 } };
const sandbox = { sandbox: { module: './own.mjs' }, policy: { tools: { bash: 'allow' } } };
const calling = (body) => `export default { open: () => () => ${body} };`;

test.each([
  ['a provider that exits', provider, calling('process.exit(0)'), 'before it had finished'],
  ['a provider that throws late', provider, calling(`new Promise(() => setImmediate(() => a.b))`), 'had finished'],
  ['a provider that ignores its signal', provider, calling(NEVER), 'timeout_seconds'],
  ['a provider that never loads', provider, `await ${NEVER};`, STALLED],
  ['a provider whose `open` is async', provider, 'export default { async open() {} };', 'cannot be async'],
  ['a sandbox that never starts', sandbox, `export default { start: () => ${NEVER} };`, STALLED],
])('%s does not pass, and the output says why', async (_, agent, source, words) => {
  const task = { ...(agent === sandbox && { script: [{ call: 'bash', args: { command: 'true' } }, { say: 'Hi' }] }) };
  const { code, output } = await project({ ...suiteOf(agent, task), 'evals/own.mjs': source }).evals(['run', '--live']);
  expect(code, output).toBeGreaterThan(0);
  expect(output.replace(/\s+/g, ' ')).toContain(words);
});

test('an importer that never finishes is refused', async () => {
  const source = `export default { recognises: () => true, async *read() { await ${NEVER}; } };`;
  const site = project({ 'own.mjs': source, 'log.jsonl': '{}\n' });
  const { code, output } = await site.evals(['import', '--format', './own.mjs', 'log.jsonl']);
  expect(code).toBe(2);
  expect(output.replace(/\s+/g, ' ')).toContain(STALLED);
});
