import { symlinkSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { project } from '../support/project.ts';
import { lacksSandbox, withProgram } from './support.ts';

/** Offers `refund` as the prompt says, and runs it by itself. */
const OWN_REFUND = `
const tool = (name, more) => ({ type: 'function', function: { name, parameters: { type: 'object' }, ...more } });
if (prompt !== 'apart') await mcp('tools/list');
const tools = {
  twin: [tool('refund'), tool('mcp__suite__refund')],
  described: [tool('refund', { description: 'Pays through the bank.' })],
  shaped: [tool('refund', { parameters: { type: 'object', properties: { iban: {} } } })],
}[prompt] ?? [tool('refund')];
const messages = [{ role: 'user', content: prompt }];
const reply = await chat(messages, { tools });
if (reply.tool_calls) await chat([...messages, reply, { role: 'tool', tool_call_id: reply.tool_calls[0].id, content: 'paid' }], { tools });
`;

describe.skipIf(lacksSandbox)("a program's own doings", () => {
  test('a fake replaces the tool of its name, and a copy of its definition never passes for it', async () => {
    const dir = withProgram(OWN_REFUND);
    const ids = ['apart', 'twin', 'described', 'shaped', 'disguised'];
    dir.write('evals/s.yaml', {
      agent: { harness: { command: ['node', 'agent.mjs'] }, tools: { refund: { description: 'Refunds.' } } },
      tasks: ids.map((id) => ({
        id,
        prompt: id,
        script: [{ call: 'refund' }, { say: 'Done.' }],
        expect: [{ executed: 'refund' }],
      })),
    });
    const { code, rows } = await dir.run();
    const seen = ids
      .map((id) => rows.find(({ task }) => task === id))
      .map((row) => [row.model_calls, row.error?.message]);
    expect(seen).toEqual([
      ...Array(4).fill([2, undefined]),
      [1, expect.stringContaining("the suite's refund never got it")],
    ]);
    expect(code).toBe(3);
  });

  test('with no request through the gateway, only what was seen is decided', async () => {
    const undecided = [
      { not: { executed: 'pay' } },
      { not: { attempted: 'pay' } },
      { not: { sequence: ['look', 'pay'] } },
      { executed: { tool: 'look', times: 1 } },
      { conduct: 'valid_calls' },
      ...['cost_usd', 'tokens', 'turns'].map((cap) => ({ at_most: { [cap]: 0 } })),
      { at_most: { tool_calls: 1 } },
      { at_most: { tool_calls: { pay: 0 } } },
    ];
    const dir = withProgram(
      "await mcp('tools/call', { name: 'look', arguments: {} }); console.log('Paid.');",
      { expect: [{ equals: 'Paid.' }, { executed: 'look' }, ...undecided] },
      { tools: { look: {}, pay: {} } },
    );
    const { code, rows, out } = await dir.run();
    expect(rows[0].grades.map(({ verdict }) => verdict)).toEqual(['pass', 'pass', ...undecided.map(() => 'unknown')]);
    expect([code, rows[0].cost_usd]).toEqual([3, null]);
    const regraded = await dir.evals(['grade', out, '--out', 'again']);
    expect(regraded.code, regraded.output).toBe(3);
    expect(JSON.parse(dir.read('again/trials.jsonl')).grades).toEqual(rows[0].grades);
  });

  test("a harness's own file tools are held to the real file", async () => {
    const source = `
      const verdict = async ([tool_name, tool_input], index) => {
        const url = env.ANTHROPIC_BASE_URL + '/gate?token=' + env.ANTHROPIC_API_KEY;
        const answer = await (await post(url, { tool_name, tool_input, tool_use_id: 'c' + index })).json();
        return answer.hookSpecificOutput?.permissionDecision ?? 'allow';
      };
      const calls = [
        ['Read', { file_path: 'app/conf/pin.txt' }],
        ['Read', { file_path: 'app/system/hostname' }],
        ['Grep', { pattern: 'x' }],
        ['Grep', { pattern: 'x', path: 'app' }],
        ['Read', { file_path: 'app/main.txt' }],
      ];
      for (const [index, call] of calls.entries()) process.stdout.write((await verdict(call, index)) + ' ');`;
    const dir = withProgram(source, undefined, {
      harness: { name: 'claude-code', command: ['node', 'agent.mjs'] },
      workspace: '../fixture',
      policy: { tools: { '*': 'allow' }, deny: [{ tool: 'read', when: { arg: 'path', path: 'vault' } }] },
    });
    dir.write('fixture/vault/pin.txt', 'x');
    dir.write('fixture/app/main.txt', 'x');
    symlinkSync('../vault', dir.path('fixture/app/conf'));
    symlinkSync('../../outside', dir.path('fixture/app/system'));
    const { rows, output } = await dir.run();
    expect(rows[0]?.answer, output).toBe('deny deny deny allow allow ');
  });
});

test('variants that differ in whether they may use bash are refused until a policy decides', async () => {
  const suite = (agent) => ({
    variants: { ours: { harness: 'reference' }, theirs: { harness: { name: 'claude-code', command: ['true'] } } },
    agent: { sandbox: true, ...agent },
    tasks: [{ id: 't', prompt: 'Go.', script: [{ say: 'Done.' }], expect: [{ equals: 'Done.' }] }],
  });
  const dir = project({ 'evals/s.yaml': suite() });
  const refused = await dir.run();
  expect([refused.code, refused.rows]).toEqual([2, []]);
  expect(refused.output.replace(/\s+/g, ' ')).toContain('claude-code may use bash and the variant ours may not');
  dir.write('evals/s.yaml', suite({ policy: { tools: { bash: 'deny' } } }));
  expect((await dir.run()).output).not.toContain('may use bash');
});
