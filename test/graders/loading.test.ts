import { expect, test } from 'vitest';
import { project } from '../support/project.ts';

const BAD = [
  ['{ contians: a }', 'contains'],
  ['{}', 'exactly one grader'],
  ['{ contains: a, equals: a }', 'exactly one grader'],
  ['{ not: {} }', 'exactly one grader'],
  ['{ contains: "" }', 'empty text'],
  ['{ contains: [] }', 'contains'],
  ['{ contains: null }', 'contains'],
  ['{ contains: { value: a, ignorecase: true } }', 'ignore_case'],
  ['{ not: { contains: [a, b] } }', 'to forbid each text'],
  ['{ equals: { value: a, ignorecase: true } }', 'ignore_case'],
  ['{ matches: "(" }', 'Invalid regular expression'],
  ['{ matches: "/secret/i" }', 'without slashes'],
  ['{ matches: { pattern: a, flags: g } }', 'the flags are'],
  [String.raw`{ matches: '\ASorry' }`, 'write ^ for the start'],
  [String.raw`{ matches: '\Qa.b\E' }`, 'Invalid escape'],
  [String.raw`{ matches: '\p{Cyrillic}' }`, 'Invalid property name'],
  [String.raw`{ matches: '\<word\>' }`, 'the edge of a word'],
  [String.raw`{ matches: "\bword\b" }`, 'backspace'],
  [`{ matches: '[[:digit:]]+' }`, 'write a class'],
  [`{ matches: '[a-z&&[^b]]' }`, 'cannot be combined'],
  [`{ matches: 'a{,3}' }`, 'lower count'],
  [`{ matches: '(?i)sorry' }`, 'no flags inside'],
  ['{ not: { file: { path: a, contains: [a, b] } } }', 'to forbid each text'],
  ['{ not: { contains: "file://banned.txt" } }', 'the file not read'],
  ['{ number: eight }', 'expected a number'],
  ['{ number: { tolerance: 1 } }', 'give either `value`'],
  ['{ json_schema: { type: strnig } }', 'strnig'],
  ['{ json_schema: { schema: { pattern: "(" } } }', 'pattern'],
  ['{ stop: max_turns }', 'error_max_turns'],
  ['{ executed: { tool: a, times: { min: 2, max: 1 } } }', '`min` is above `max`'],
  ['{ executed: { tool: a, times: { min: 0 } } }', 'give a `max`'],
  ['{ executed: { tool: a, status: denied } }', 'never counts as executed'],
  ['{ sequence: [] }', 'sequence'],
  ['{ sequence: [{ tool: a, status: denied }] }', 'of: attempted'],
  ['{ at_most: {} }', 'at least one cap'],
  ['{ at_most: { turn: 1 } }', 'turns'],
  ['{ state: {} }', 'empty map'],
  ['{ state: { path: a } }', '`equals`'],
];

test('every grader that cannot work is reported with its line before anything runs', async () => {
  const head = ['name: s', 'agent: { model: stub }', 'tasks:', '  - id: t', '    prompt: Go.', '    expect:'];
  const suite = [...head, ...BAD.map(([grader]) => `      - ${grader}`)].join('\n');
  const { code, output, rows } = await project({ 'evals/s.yaml': suite }).run();
  expect({ code, rows }).toEqual({ code: 2, rows: [] });
  BAD.forEach(([grader, message], index) => {
    const reported = output.split('\n').filter((line) => line.includes(`s.yaml:${head.length + index + 1}:`));
    expect.soft(reported, grader).toEqual([expect.stringContaining(message)]);
  });
});

test('expected values can come from the text cells of a dataset', async () => {
  const task = {
    id: '{{id}}',
    dataset: 'rows.csv',
    prompt: 'Go.',
    script: [{ say: '1000' }],
    expect: [{ number: '{{total}}' }],
  };
  const { rows, output } = await project({
    'evals/s.yaml': { name: 's', agent: { model: 'stub' }, tasks: [task] },
    'evals/rows.csv': 'id,total\nright,"1,000"\nwrong,0\n',
  }).run();
  expect(Object.fromEntries(rows.map((row) => [row.task, row.status])), output).toEqual({
    right: 'passed',
    wrong: 'failed',
  });
});

test("a near miss of a tool's name is refused, and an invented tool is not", async () => {
  const suite = (...graders) => ({
    'evals/s.yaml': {
      agent: { tools: { issue_refund: { returns: 'ok' } } },
      tasks: [{ id: 't', prompt: 'Go.', script: [{ say: 'No.' }], expect: graders }],
    },
  });
  const refused = await project(
    suite(
      { not: { executed: 'issue_refnud' } },
      { at_most: { tool_calls: { issueRefund: 0 } } },
      { attempted: { tool: 'issue_refunds', times: 0 } },
      { not: { sequence: ['isue_refund'] } },
    ),
  ).run();
  expect(refused.code).toBe(2);
  expect(refused.output.match(/write issue_refund,/g)).toHaveLength(4);
  expect((await project(suite({ not: { attempted: 'wire_money' } })).run()).code).toBe(0);
});
