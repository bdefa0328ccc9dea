import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ConfigError } from '../../src/base/error.ts';
import { openRun } from '../../src/store/reader.ts';
import { importLogs } from '../../src/workflows/import/import.ts';
import { project } from '../support/project.ts';
import { callOf, jsonl, LOGS } from './logs.ts';

function loader() {
  const { dir: cwd, write } = project();
  let count = 0;
  return async (text) => {
    write('log', text);
    const { dir, warnings } = await importLogs(['log'], { cwd, env: {}, out: `run-${++count}` });
    const records = [];
    for await (const record of (await openRun(dir, cwd)).records()) records.push(record);
    return { records, warnings };
  };
}

const refused = (error) => void expect(error).toBeInstanceOf(ConfigError);
const places = (value) =>
  Object.keys(value).flatMap((key) => [
    [value, key],
    ...(value[key] && typeof value[key] === 'object' ? places(value[key]) : []),
  ]);

test.each(Object.keys(LOGS))('%s with any field changed gives a readable run or a clear error', async (format) => {
  const load = loader();
  const property = fc.asyncProperty(fc.nat(), fc.jsonValue({ maxDepth: 2 }), async (index, value) => {
    const records = JSON.parse(JSON.stringify(LOGS[format]));
    const all = places(records);
    const [parent, key] = all[index % all.length];
    parent[key] = value;
    await load(jsonl(...records)).catch((error) => {
      refused(error);
      expect(error.message).not.toContain('damaged');
    });
  });
  await fc.assert(property, { seed: 6, numRuns: 120 });
});

test('a log that is cut within a line is never read without a word', async () => {
  const load = loader();
  const property = fc.asyncProperty(fc.constantFrom(...Object.values(LOGS)), fc.nat(), async (records, at) => {
    const text = jsonl(...records);
    const end = at % text.length;
    fc.pre(text[end] !== '\n' && text[end - 1] !== '\n');
    const result = await load(text.slice(0, end)).catch(refused);
    if (result) expect(result.warnings.join()).toContain('cut short');
  });
  await fc.assert(property, { seed: 6, numRuns: 100 });
});

test('every call gets its own result, however ids repeat', async () => {
  const load = loader();
  const turns = fc.array(fc.array(fc.constantFrom('a', 'b'), { minLength: 1, maxLength: 4 }), {
    minLength: 1,
    maxLength: 4,
  });
  const property = fc.asyncProperty(turns, async (ids) => {
    const messages = ids.flatMap((turn, t) => [
      { role: 'assistant', tool_calls: turn.flatMap((id, n) => callOf(id, `{"tag":"${t}.${n}"}`).tool_calls) },
      ...turn.map((id, n) => ({ role: 'tool', tool_call_id: id, content: `${t}.${n}` })),
    ]);
    const calls = (await load(jsonl(messages))).records[0].events.filter(({ type }) => type === 'tool_call');
    expect(calls).toHaveLength(ids.flat().length);
    for (const { args, output } of calls) expect(output).toBe(args.tag);
  });
  await fc.assert(property, { seed: 6, numRuns: 60 });
});
