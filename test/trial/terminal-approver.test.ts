import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, test } from 'vitest';
import { shellWord } from '../../src/base/text.ts';
import { cliPath, project, readJsonl } from '../support/project.ts';
import { findProgram, lacks } from '../support/requires.ts';
import { statuses, suiteOf } from '../support/suites.ts';

const hasScript = process.platform === 'linux' && findProgram('script');

test.skipIf(lacks("util-linux's script", hasScript))(
  'a person answers at the terminal, and neither a replay nor recording again asks twice',
  async () => {
    const agent = {
      approver: 'terminal',
      tools: { pay: { module: './pay.mjs' } },
      policy: { tools: { pay: { decision: 'ask', approver: 'lead' } } },
    };
    const task = { script: [{ call: 'pay', args: { to: 'a\u202eb' }, repeat: 2 }] };
    const site = project({ ...suiteOf(agent, task), 'evals/pay.mjs': 'export default { run: () => 1 };' });
    const command = [process.execPath, cliPath, 'run', '--record', '--out', 'asked'].map(shellWord).join(' ');
    const child = spawn('script', ['-qec', command, '/dev/null'], {
      cwd: site.dir,
      env: { PATH: process.env.PATH, HOME: site.path('.home') },
    });
    const answers = ['y\n', '\n'];
    let seen = '';
    child.stdout.setEncoding('utf8').on('data', (text) => {
      seen += text;
      if (text.includes('Approve?')) child.stdin.write(answers.shift());
    });
    await once(child, 'close');
    expect(seen).toContain('pay {"to":"a\\u{202e}b"}');
    expect(statuses(readJsonl(site.path('asked/trials.jsonl'))[0])).toEqual(['ok', 'denied']);
    expect(statuses((await site.run()).rows[0])).toEqual(['ok', 'denied']);

    // With no terminal, a question that was put again would be refused.
    site.write('evals/pay.mjs', 'export default { run: () => 1 + 0 };');
    expect((await site.run()).code).toBe(4);
    expect(statuses((await site.run(['--record'])).rows[0])).toEqual(['ok', 'denied']);
    expect(statuses((await site.run()).rows[0])).toEqual(['ok', 'denied']);
  },
);
