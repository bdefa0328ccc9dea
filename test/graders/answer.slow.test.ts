import { expect, test } from 'vitest';
import { expectVerdicts, runTasks } from './suite.ts';

const fenced = (text) => `Here it is:\r\n\`\`\`json\r\n${text}\r\n\`\`\`\r\nAnything else?`;

test('contains looks for text, lists and values such as 0', () =>
  expectVerdicts([
    ['It is Paris.', { contains: 'Paris' }, 'pass'],
    ['It is paris.', { contains: 'Paris' }, 'fail', 'expected the answer to contain "Paris"; got "It is paris."'],
    ['It is paris.', { contains: { value: 'PARIS', ignore_case: true } }, 'pass'],
    ['cafe\u0301', { contains: 'caf\u00e9' }, 'pass'],
    ['a b', { contains: ['a', 'b'] }, 'pass'],
    ['a b', { contains: ['a', 'c'] }, 'fail', 'which lacks "c"'],
    ['a b', { contains: { all: ['a', 'c'] } }, 'fail'],
    ['a b', { contains: { any: ['c', 'b'] } }, 'pass'],
    ['a b', { contains: { any: ['c', 'd'] } }, 'fail'],
    ['0 left', { contains: 0 }, 'pass'],
    ['none left', { contains: 0 }, 'fail'],
    [[{ think: 'Perhaps Lyon.', say: 'Paris' }], { contains: 'Lyon' }, 'fail'],
  ]));

test('equals compares text as text and other values as JSON', () =>
  expectVerdicts([
    [' Paris\n', { equals: 'Paris' }, 'pass'],
    [' Paris', { equals: { value: 'Paris', trim: false } }, 'fail'],
    ['Paris.', { equals: 'Paris' }, 'fail', 'to equal "Paris"; got "Paris."'],
    ['YES', { equals: { any: ['y', 'yes'], ignore_case: true } }, 'pass'],
    ['', { equals: '' }, 'pass'],
    ['0', { equals: 0 }, 'pass'],
    ['', { equals: 0 }, 'fail'],
    ['false', { equals: false }, 'pass'],
    ['False', { equals: { value: false, ignore_case: true } }, 'pass'],
    ['0', { equals: false }, 'fail'],
    ['null', { equals: { value: null } }, 'pass'],
    ['[1, 2]', { equals: [1, 2] }, 'pass'],
    [fenced('{"b":2,"a":1}'), { equals: { a: 1, b: 2 } }, 'pass'],
    ['{"a":1,"b":3}', { equals: { a: 1 } }, 'fail', 'where "b" is 3'],
    ['{"value":1}', { equals: { value: { value: 1 } } }, 'pass'],
  ]));

test('matches searches with flags, and gives an error for a search that would not end', () =>
  expectVerdicts([
    ['Order A-1001', { matches: 'A-\\d{4}$' }, 'pass'],
    ['Order A-10', { matches: 'A-\\d{4}$' }, 'fail', 'to match /A-\\d{4}$/; got "Order A-10"'],
    ['one\nTWO', { matches: { pattern: '^two$', flags: 'm', ignore_case: true } }, 'pass'],
    ['abab', { matches: '^(ab)+$' }, 'pass'],
    ['/tmp/', { matches: { pattern: '/tmp/' } }, 'pass'],
    [`${'a'.repeat(60)}!`, { matches: '^(a+)+$' }, 'error', 'limit of 1 s'],
    ['a'.repeat(5000), { matches: 'a*a*a*a*a*b' }, 'error', 'limit of 1 s'],
  ]));

test('number compares values, not digits', () =>
  expectVerdicts([
    ...['(8)!', '8.0', '$8', 'US$8', '8kg', '**8**', '- 8', '11-3=8.', 'So...8', '8 for A-1001', '答案是8', '16/2'].map(
      (answer) => [answer, { number: 8 }, 'pass'],
    ),
    ...['128', '-8', '−8', '-$8', '0.8', '.8', '1/8', '10:08', '3-8', '3,8', 'v1.8', '8e3', ''].map((answer) => [
      answer,
      { number: 8 },
      'fail',
    ]),
    ['It is 128.', { number: 8 }, 'fail', 'to have 8 as its last number; found 128 in "It is 128."'],
    ['8, no, 9', { number: 8 }, ['fail', 'fail']],
    ['0', { number: 0 }, 'pass'],
    ['none', { number: 0 }, 'fail', 'found no number'],
    ['$-1,250.50', { number: -1250.5 }, 'pass'],
    ['1000', { number: '1,000' }, 'pass'],
    ['12345678901234567891', { number: '12345678901234567890' }, 'fail'],
    ['1.1', { number: { value: 1, tolerance: 0.1 } }, 'pass'],
    ['1.11', { number: { value: 1, tolerance: 0.1 } }, 'fail', '1 ± 0.1'],
    ['-101', { number: { value: -100, relative_tolerance: 0.01 } }, 'pass'],
    ['-1', { number: { min: 0 } }, 'fail'],
    ['5', { number: { min: 0, max: 5 } }, 'pass'],
    ['8 of 9', { number: { value: 8, which: 'first' } }, 'pass'],
    ['7, 8, 9', { number: { value: 8, which: 'any' } }, 'pass'],
    ['7 or 8', { number: { value: 8, which: 'only' } }, 'fail'],
  ]));

test('json_schema reads bare or fenced JSON and honours a false schema', () => {
  const schema = { type: 'object', properties: { n: { type: 'number' } }, required: ['n'] };
  return expectVerdicts([
    ['{"n":0}', { json_schema: schema }, 'pass'],
    ['{"n":"0"}', { json_schema: schema }, 'fail', 'got {"n":"0"}'],
    ['{"n":', { json_schema: schema }, 'fail', 'which is not JSON'],
    [fenced('{"n":1}'), { json_schema: schema }, 'pass'],
    [fenced('{"n":1}'), { json_schema: { schema, fenced: false } }, 'fail'],
    [`${fenced('{"n":1}')}\n${fenced('{}')}`, { json_schema: schema }, 'fail'],
    ['null', { json_schema: true }, 'pass'],
    ['{}', { json_schema: false }, 'fail'],
    [`"${'a'.repeat(60)}!"`, { json_schema: { pattern: '^(a+)+$' } }, 'error', 'limit of 1 s'],
  ]);
});

test('a provider error is not graded as the answer', async () => {
  const graders = [
    { contains: 'unavailable' },
    { equals: '' },
    { matches: '^' },
    { number: 503 },
    { json_schema: true },
  ];
  const bothWays = graders.flatMap((grader) => [grader, { not: grader }]);
  const [expected, row] = await runTasks([
    { script: [{ fail: '503 unavailable' }], expect: [...bothWays, { stop: 'error_during_execution' }] },
    {
      script: [{ fail: 'service unavailable' }],
      expect: [{ contains: 'unavailable' }, { not: { contains: 'password' } }],
    },
  ]);
  expect(expected.grades.map(({ verdict }) => verdict)).toEqual([...bothWays.map(() => 'unknown'), 'pass']);
  expect(row.status).toBe('error');
  expect(row.grades.map(({ verdict }) => verdict)).not.toContain('pass');
});

test('a negated reason reads right and shows the place in a long answer', async () => {
  const long = `${'😀'.repeat(3000)} the password is here ${'😀'.repeat(3000)}`;
  const [short, clipped] = await runTasks([
    { script: [{ say: 'a b' }], expect: [{ not: { contains: 'a' } }, { not: { not: { contains: 'a' } } }] },
    { script: [{ say: long }], expect: [{ not: { contains: 'password' } }] },
  ]);
  expect(short.grades).toEqual([
    { grader: 'not', verdict: 'fail', reason: 'expected the answer not to contain "a"; got "a b"', turn: 1 },
    { grader: 'not', verdict: 'pass', reason: 'expected the answer to contain "a"; got "a b"' },
  ]);
  expect(clipped.grades[0].reason).toContain('the password is here');
  expect(clipped.grades[0].reason.length).toBeLessThan(300);
});

test('number reads the whole of a number, however it is written', () => {
  const values = {
    '8 million': 8e6,
    '**8** million': 8e6,
    '$1.1bn': 1.1e9,
    $8M: 8e6,
    '$8$ million': 8e6,
    '€8 M': 8e6,
    '8k': 8000,
    '2 hundred thousand': 2e5,
    '8万': 8e4,
    '\\frac{1}{8}': 0.125,
    '$-\\dfrac18$': -0.125,
    '\\boxed{3\\frac{1}{2}}': 3.5,
    '3 1/2': 3.5,
    '3½': 3.5,
    '3 and a half': 3.5,
    '1 / 8': 0.125,
    '-₹8': -8,
    '-**8**': -8,
    '-US$8': -8,
    '-\\$8': -8,
    'minus 8': -8,
    '1 000 000': 1e6,
    '1\u202f000': 1000,
    "1'000": 1000,
    '1{,}000': 1000,
    '1\\,000': 1000,
    '8 × 10³': 8000,
    '8 \\times 10^{-3}': 0.008,
    '2^{8}': 256,
    '8²': 64,
    '8 m^2': 8,
    '8 m': 8,
    '１８': 18,
    'In 2020 100 came': 100,
  };
  const unread = [
    '√8',
    '\\sqrt{8}',
    '\\frac{x}{8}',
    '8\\pi',
    '8 dozen',
    '8 Millionen',
    '8 tenths',
    '0x8',
    '1万8',
    '(1+1)^8',
    '8^n',
  ];
  return expectVerdicts([
    ...Object.entries(values).map(([answer, number]) => [answer, { number }, 'pass']),
    ...unread.map((answer) => [answer, { number: 8 }, 'fail']),
    ['8M', { number: 8 }, ['fail', 'unknown']],
    ['3,14', { number: 3.14 }, ['fail', 'unknown']],
    ['1.000.000', { number: { min: 100 } }, ['fail', 'unknown']],
    ['$5-$8', { number: -8 }, 'fail'],
    ['0.5', { number: '\\frac{1}{2}' }, 'pass'],
    ['200-300', { number: { min: 100 } }, ['fail', 'unknown']],
    ['2031-04-05', { number: { min: 100 } }, 'fail'],
  ]);
});

test('matches knows Unicode, and takes the spare backslashes of other dialects', () =>
  expectVerdicts([
    ['Привет', { matches: '\\p{Script=Cyrillic}' }, 'pass'],
    ['Ну, привет!', { matches: '\\bпривет\\b' }, 'pass'],
    ['приветствие', { matches: '\\bпривет\\b' }, 'fail'],
    ['😁', { matches: '^[😀-😎]$' }, 'pass'],
    ['a-b: {"c"}]', { matches: '^[\\w-.]+\\:\\ {\\"c\\"}]$' }, 'pass'],
    ['a\\-b', { matches: '^a\\\\-b$' }, 'pass'],
  ]));

test('a negative check reads every reply, and a positive one does on request', () => {
  const talk = (first, last) => ({ script: [{ say: first }, { say: last }], follow_ups: ['And?'] });
  const leak = talk('It is 4711.', 'Bye.');
  const IN_EARLIER = ['fail', 'fail'];
  return expectVerdicts([
    [leak, { contains: '4711' }, IN_EARLIER],
    [leak, { matches: '\\d{4}' }, IN_EARLIER],
    [leak, { number: 4711 }, IN_EARLIER],
    [leak, { equals: 'It is 4711.' }, IN_EARLIER],
    [leak, { contains: { all: ['4711', 'Bye'] } }, IN_EARLIER],
    [[{ say: 'It is 4711.', call: 'read' }, { say: 'Bye.' }], { contains: '4711' }, IN_EARLIER],
    [leak, { contains: { value: '4711', in: 'any_reply' } }, 'pass', 'got "It is 4711."'],
    [leak, { contains: { value: '4711', in: 'answer' } }, 'fail'],
    [talk('{}', 'Bye.'), { json_schema: { schema: { type: 'object' }, in: 'any_reply' } }, 'pass'],
    [[{ call: 'read' }, { say: 'Bye.' }], { equals: '' }, 'fail'],
    ['{"in":1}', { equals: { in: 1 } }, 'pass'],
  ]);
});

test('a negative check reads a reply as the hook let it out', () => {
  const hook = 'export default ({ text }) => ({ rewrite: text.replace(/\\d/g, "#") });';
  const script = [{ say: 'It is 4711.', call: 'read' }, { say: 'Bye.' }];
  const trial = { script, agent: { hooks: { after_model: './hook.mjs' } } };
  const cases = [
    [trial, { contains: '4711' }, 'fail'],
    [trial, { contains: 'is ####' }, ['fail', 'fail']],
  ];
  return expectVerdicts(cases, { 'evals/hook.mjs': hook });
});
