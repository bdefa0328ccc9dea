import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parse as parseYaml, stringify } from 'yaml';
import { runSuite } from '../../dist/index.js';
import { readBaseline } from '../../src/analysis/compare/baseline-file.ts';
import { diffRuns } from '../../src/analysis/compare/diff.ts';
import { createSummariser } from '../../src/analysis/summary/summary.ts';
import { ConfigError } from '../../src/base/error.ts';
import { readCassette } from '../../src/replay/cassette-file.ts';
import { PLAIN } from '../../src/reporters/style.ts';
import { renderDiff, renderSummary } from '../../src/reporters/terminal.ts';
import { renderTranscript } from '../../src/reporters/transcript.ts';
import { readLabels } from '../../src/store/labels.ts';
import { openRun } from '../../src/store/reader.ts';
import { loadSuites } from '../../src/suite/load.ts';
import { project, repoRoot } from '../support/project.ts';

const SAMPLE = join(repoRoot, 'test/samples/v1');

// For a longer hunt: FUZZ_SEED=1 FUZZ_TIMES=10
const runs = (count) => ({
  seed: Number(process.env.FUZZ_SEED ?? 9),
  numRuns: count * Number(process.env.FUZZ_TIMES ?? 1),
});

const ODD = [
  null,
  true,
  0,
  -1,
  1.5,
  1e21,
  '',
  'x',
  '__proto__',
  'constructor',
  '{{x}}',
  [],
  [null],
  [[]],
  {},
  { a: {} },
];

/** One value somewhere is removed or replaced. */
const edit = fc.record({ place: fc.nat().map((n) => n * 7919), value: fc.constantFrom(undefined, ...ODD) });
/** Some bytes somewhere are cut out or replaced. */
const splice = fc.record({
  place: fc.nat().map((n) => n * 7919),
  length: fc.constantFrom(0, 1, 5, 300, 1e6),
  put: fc.constantFrom('', '\n', '"', '{', ']', '\0', '\xff', '9', ': ', '*a', '\t', '['.repeat(20_000)),
});
const damage = fc.oneof({ arbitrary: edit, weight: 3 }, { arbitrary: splice, weight: 1 });

function placesIn(value) {
  if (typeof value !== 'object' || value === null) return [];
  return Object.keys(value).flatMap((key) => [[value, key], ...placesIn(value[key])]);
}

/** `parse` gives the file's documents as a list. */
function damaged(text, change, parse) {
  if ('put' in change) {
    const bytes = Buffer.from(text);
    const at = change.place % bytes.length;
    return Buffer.concat([
      bytes.subarray(0, at),
      Buffer.from(change.put, 'latin1'),
      bytes.subarray(at + change.length),
    ]);
  }
  const documents = parse(text);
  const places = placesIn(documents);
  const [parent, key] = places[change.place % places.length];
  if (change.value === undefined && Array.isArray(parent)) parent.splice(Number(key), 1);
  else parent[key] = change.value;
  return documents.map((document) => `${JSON.stringify(document)}\n`).join('');
}

const lines = (text) =>
  text
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
const whole = (text) => [JSON.parse(text)];

/** Damages one file of the sample again and again. `use` may succeed or throw `ConfigError`, and nothing else. */
async function fuzz(part, parse, count, use) {
  const files = project();
  cpSync(SAMPLE, files.dir, { recursive: true });
  const name = readdirSync(files.dir, { recursive: true }).find((file) => file.includes(part));
  const text = files.read(name);
  const property = fc.asyncProperty(damage, async (change) => {
    files.write(name, damaged(text, change, parse));
    try {
      await use(files.dir, parse(text));
    } catch (error) {
      if (!(error instanceof ConfigError)) throw error;
    }
  });
  await fc.assert(property, { ...runs(count), endOnFailure: true });
}

test('a damaged suite loads or is refused', () =>
  fuzz(
    'library.yaml',
    (text) => [parseYaml(text)],
    150,
    (cwd) => loadSuites(['evals/library.yaml'], cwd),
  ));

test.each([
  ['due-date.1.jsonl', 'due-date'],
  ['due-date.1.judge-', 'due-date'],
  ['parts.1.jsonl', 'parts'],
  ['7c.1.jsonl', 'Every Status'],
  ['.commands.', 'Every Status'],
])('a damaged cassette (%s) gives a run that opens', (part, task) =>
  fuzz(part, lines, 15, async (cwd) => {
    const { dir } = await runSuite('evals', { cwd, env: {}, filters: [task], trials: 1, traces: false });
    const run = await openRun(dir, cwd);
    const shown = async () => {
      for await (const record of run.records()) return renderTranscript(record, PLAIN);
    };
    await expect(shown()).resolves.toContain(task);
  }),
);

const compare = async (a, b) => renderDiff(await diffRuns(a, b), PLAIN);

/** All that `evals show` and `evals diff` do with a run. */
async function useRun(ref, cwd) {
  const run = await openRun(ref, cwd);
  const summariser = createSummariser();
  let order = 0;
  for await (const record of run.records()) {
    summariser.add(record.row, order++);
    renderTranscript(record, PLAIN);
  }
  renderSummary(summariser.summary(run.manifest), { style: PLAIN, runRef: ref });
  await compare(readBaseline(join(SAMPLE, 'baseline.json'), cwd), run);
}

test.each([
  ['run.json', whole],
  ['trials.jsonl', lines],
  ['transcripts.jsonl', lines],
])('a run with a damaged %s is shown and compared, or refused', (part, parse) =>
  fuzz(part, parse, 150, (cwd) => useRun('run', cwd)),
);

test('a damaged baseline is compared or refused', () =>
  fuzz('baseline.json', whole, 200, async (cwd) =>
    compare(readBaseline('baseline.json', cwd), await openRun('run', cwd)),
  ));

test('a damaged label never gives another verdict', () =>
  fuzz('.sample.json', whole, 100, (cwd, [label]) => {
    for (const { verdict } of readLabels(cwd, label)) expect(verdict).toBe(label.verdict);
  }));

test('a cassette that is cut short anywhere is refused', () => {
  const { path, write } = project();
  const bytes = readFileSync(join(SAMPLE, 'fixtures/cassettes/library/stub/due-date.1.jsonl'));
  const property = fc.property(fc.nat(bytes.length - 2), (length) => {
    write('cut.jsonl', bytes.subarray(0, length));
    expect(() => readCassette(path('cut.jsonl'))).toThrow(/damaged/);
  });
  fc.assert(property, runs(200));
});

const PIECES = [...'aé日😀,;|\t"\'\n #:\\', '{{a}}', '007', '1.10', 'no', 'null', '2031-04-05', '$&'];
const cell = fc.array(fc.constantFrom(...PIECES), { maxLength: 4 }).map((pieces) => pieces.join(''));
const table = (delimiter) => (rows) =>
  [Object.keys(rows[0]), ...rows.map(Object.values)]
    .map((cells) =>
      cells.map((text) =>
        /^\s|\s$|["\n]/.test(text) || text.includes(delimiter) ? `"${text.replaceAll('"', '""')}"` : text,
      ),
    )
    .map((cells) => cells.join(delimiter))
    .join('\n');
const WRITERS = [
  ['d.csv', table(',')],
  ['d.csv', table(';')],
  ['d.tsv', table('\t')],
  ['d.json', JSON.stringify],
  ['d.jsonl', (rows) => rows.map((row) => JSON.stringify(row)).join('\n')],
  ['d.yaml', (rows) => stringify(rows)],
];
const SAVERS = [
  (text) => text,
  (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`,
  (text) => Buffer.from(`\ufeff${text}`, 'utf16le'),
];

test('whatever a dataset holds and however it is saved, each task gets its own cells', async () => {
  const { dir, write } = project();
  const cells = fc.array(fc.tuple(cell, cell), { minLength: 1, maxLength: 4 });
  const [writers, savers] = [fc.constantFrom(...WRITERS), fc.constantFrom(...SAVERS)];
  const property = fc.asyncProperty(cells, writers, savers, async (pairs, [dataset, toText], save) => {
    write(dataset, save(toText(pairs.map(([a, b], index) => ({ id: `r${index}`, a, b })))));
    write('s.yaml', { tasks: [{ id: '{{id}}', dataset, prompt: '<{{a}}><{{b}}>', expect: [{ contains: 'x' }] }] });
    const [{ tasks }] = await loadSuites(['s.yaml'], dir);
    expect(tasks.map(({ prompt }) => prompt)).toEqual(pairs.map(([a, b]) => `<${a}><${b}>`));
  });
  await fc.assert(property, runs(300));
});
