import { text } from 'node:stream/consumers';
import { stringifyJson } from '../base/json/json.ts';
import { loadModule } from '../tools/user-code/load-module.ts';

// The program behind `harness: { module }`. It runs in the sandbox, as a process of its own.
const [, file = '', name = 'default'] = /^(.*?)(?:#([^/]*))?$/s.exec(process.argv[2] ?? '') ?? [];
const print = process.stdout.write.bind(process.stdout);
// Standard output is the answer, which the module's own logging must not become part of.
process.stdout.write = process.stderr.write.bind(process.stderr);

const agent = (await loadModule(file))[name];
if (typeof agent !== 'function') throw new Error(`${file} has no function as its ${name} export`);
const { RETAKE_SYSTEM: system, RETAKE_MODEL: model, RETAKE_MCP_URL: mcpUrl } = process.env;
process.once('beforeExit', () => console.error(`the promise from ${file} can never settle`));
const answer: unknown = await agent({ prompt: await text(process.stdin), system, model, mcpUrl });
print(`${typeof answer === 'string' ? answer : (stringifyJson(answer) ?? '')}\n`, () => process.exit());
