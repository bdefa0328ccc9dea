import { pathToFileURL } from 'node:url';
import { describe, expect, test } from 'vitest';
import { errored, failed, row, storeRun } from '../store/samples.ts';
import { project } from '../support/project.ts';
import { lacks } from '../support/requires.ts';
import { chromiumPath } from './chromium.ts';
import { call, EVERY_EVENT, reply, storeTrial } from './samples.ts';
import { eventually, REVIEWED_SUITE, textOf, textsOf, useChromium, view } from './support.ts';

const TAX = '#/runs/first/trial?suite=shop&task=tax&variant=stub&trial=1';
const TASKS = '.grid tbody th';

const lookups = (last) => ({
  name: 'shop',
  agent: { tools: { look: { returns: 'A shelf.\n'.repeat(10) }, drop: { returns: 'gone' } } },
  tasks: [
    {
      id: 'tidy',
      prompt: 'Tidy up.',
      script: [...[1, 2, 3, 4, 5].map((shelf) => ({ call: 'look', args: { shelf } })), last, { say: 'Done.' }],
      expect: [{ not: { executed: 'drop' } }],
    },
  ],
});

async function withRegression() {
  const shop = project({ 'evals/shop.yaml': lookups({ call: 'look' }) });
  await shop.run();
  shop.write('evals/shop.yaml', lookups({ call: 'drop' }));
  await shop.run();
  return shop;
}

async function exported(shop, runs = []) {
  expect((await shop.evals(['view', ...runs, '--out', 'out/page.html'])).code).toBe(0);
  return pathToFileURL(shop.path('out/page.html')).href;
}

const served = async (shop, runs) => (await view(shop, runs)).url;

describe.skipIf(lacks('Chromium', chromiumPath))('the page', () => {
  const open = useChromium();

  test('a fork is marked, stays out of the history and of comparisons, and opens beside its parent', async () => {
    const shop = project({ 'evals/shop.yaml': lookups({ call: 'look' }) });
    const { out } = await shop.run();
    await shop.evals(['fork', out, 'tidy', '--turn', '2', '--tool-result', 'Empty.', '--out', 'reports/branch']);
    await shop.run();
    const url = await served(shop);
    const page = await open(url);
    await textsOf(page, '.tag').toEqual(['fork']);
    await eventually(() => page.locator('.rate').count()).toBe(3);
    await textsOf(page, '.legend li').toEqual(['stub']);
    await page.goto(`${url.split('#')[0]}#/runs/run-2/compare`);
    await eventually(() => page.getByLabel('Earlier run').inputValue()).toBe('run-1');
    await page.goto(`${url.split('#')[0]}#/runs/branch/compare`);
    await textOf(page, 'main').toContain('Empty.');
    expect(await page.getByLabel('Earlier run').inputValue()).toBe('run-1');
    await page.keyboard.press('1');
    await textOf(page, 'main').toMatch(/Forked in turn 2 .* tool result: Empty/);
  });

  test('a long transcript opens at any turn and ends up whole, and what a log leaves out is not shown as zero', async () => {
    const shop = project({});
    const turns = Array.from({ length: 300 }, (_, index) => reply(index + 1, 0, 'On.', { durationMs: 0 }));
    storeTrial(shop.path(), 'reports/first', turns, { duration_ms: null });
    const scoreOnly = { type: 'agent_stop', atMs: 0, stop: null, answer: null, totals: { toolCalls: null } };
    storeTrial(shop.path(), 'reports/bare', [scoreOnly]);
    const url = (await served(shop)).split('#')[0];
    const page = await open(`${url}${TAX}&turn=150`);
    await eventually(() => page.evaluate(() => document.activeElement.dataset.turn)).toBe('150');
    await eventually(() => page.locator('[data-turn], .outline a').count()).toBe(600);
    await page.keyboard.press('t');
    await textOf(page, 'main').toContain('No timeline');
    await page.goto(url + TAX.replace('first', 'bare'));
    await textOf(page, 'main').toContain('No transcript');
    expect(await page.locator('main').innerText()).not.toContain('Tool calls');
  });

  describe.each([
    ['served', served],
    ['exported', exported],
  ])('%s', (_, addressFor) => {
    test('filters and searches the grid, and keeps that in the address', async () => {
      const shop = project();
      const rows = [row('apples'), row('pears'), failed('pears', { trial: 2 }), failed('plums'), errored('figs')];
      storeRun(shop.dir, rows, 'reports/first');
      const page = await open(await addressFor(shop, ['first']));
      await textsOf(page, TASKS).toEqual(['apples', 'pears', 'plums', 'figs']);
      await page.getByRole('button', { name: '2 failed' }).click();
      await page.reload();
      await textsOf(page, TASKS).toEqual(['pears', 'plums']);
      await page.getByRole('button', { name: 'Mixed results' }).click();
      await textsOf(page, TASKS).toEqual(['pears']);
      await page.getByRole('button', { name: 'Mixed results' }).click();
      await page.keyboard.type('/about FIG');
      await textOf(page, '.empty').toContain('No trial matches');
      await page.getByLabel('Where to search').selectOption('transcripts');
      await textsOf(page, TASKS).toEqual(['figs']);
    });

    test('draws only the rows in sight, reaches the last by keyboard, and comes back to it', async () => {
      const shop = project();
      storeRun(
        shop.dir,
        Array.from({ length: 2000 }, (_, index) => row(`task-${index}`)),
        'reports/first',
      );
      const page = await open(await addressFor(shop, ['first']));
      await textsOf(page, TASKS).toContain('task-0');
      expect(await page.locator(TASKS).count()).toBeLessThan(40);
      await page.keyboard.press('End');
      await textOf(page, ':focus').toBe('task-1999');
      await page.keyboard.press('k');
      await textOf(page, ':focus').toBe('task-1998');
      await page.keyboard.press('Enter');
      await textOf(page, '.user').toContain('About task-1998');
      await page.goBack();
      await textOf(page, ':focus').toBe('task-1998');
    });

    test('opens two runs side by side at the turn where they part', async () => {
      const page = await open(await addressFor(await withRegression(), ['run-1', 'run-2']));
      await textOf(page, '.facts').toMatch(/regressed.*1 task broke/s);
      await page.getByRole('link', { name: 'tidy' }).first().click();
      await textsOf(page, '.divergence').toEqual(['They part at turn 6']);
      await textsOf(page, '.parts .call > header code').toEqual(['look', 'drop']);
      await eventually(async () => (await page.locator('.divergence').boundingBox()).y).toBeLessThan(800);
      expect(await page.evaluate(() => scrollY)).toBeGreaterThan(800);
    });

    test('shows markup and invisible characters as text', async () => {
      const markup = '</script><img src=x onerror=alert(1)><b id=made>&amp; #?/%';
      const shop = project();
      const events = [{ type: 'user_message', atMs: 0, text: markup }, reply(1, 0, 'pay\u202eme\x1b[0m')];
      const grades = [{ grader: 'equals', verdict: 'fail', reason: markup }];
      storeTrial(shop.dir, 'reports/a b+c&#%', events, { task: markup, variant: markup, status: 'failed', grades });
      const page = await open(await addressFor(shop, ['latest']));
      await page.locator(`${TASKS} a`).click();
      await textsOf(page, '.user .text, .grades .text').toEqual([markup, markup]);
      await textOf(page, '.turn .text').toBe('payU+202EmeU+001B[0m');
      expect(await page.locator('img, #made').count()).toBe(0);
    });
  });

  test('an exported file holds the latest run and no other', async () => {
    const page = await open(`${await exported(await withRegression())}#/`);
    await textsOf(page, '.run-name').toEqual(['run-2']);
  });

  test('plots runs over time, and scores with their intervals', async () => {
    const shop = project();
    storeRun(shop.dir, [row('a', { cost_usd: 1 }), row('b')], 'reports/first');
    shop.write('reports/first/run.json', shop.read('reports/first/run.json').replace(/"date": "\d+/, '"date": "2001'));
    const unpriced = row('a', { variant: 'unpriced', cost_usd: null });
    storeRun(shop.dir, [row('a', { cost_usd: 3 }), failed('b'), errored('c'), unpriced], 'reports/second');
    const page = await open(await served(shop));
    const points = () => page.locator('.chart title').allTextContents();
    await eventually(points).toEqual([
      ...['first · stub · 100%', 'second · stub · 50.0%', 'second · unpriced · 100%'],
      ...['first · stub · $1.00', 'second · stub · $3.00'],
    ]);
    await page.keyboard.press('j');
    await page.keyboard.press('Enter');
    await textOf(page, '.grid thead').toContain('2 of 3 graded');
    await page.keyboard.press('2');
    await eventually(points).toEqual(['stub · 50.0% (9.5% – 90.5%) · $1.50 a trial']);
    await textOf(page, 'footer').toContain('No known cost or no graded trial: unpriced.');
  });

  test('shows every kind of event in its place', async () => {
    const shop = project();
    storeTrial(shop.dir, 'reports/first', EVERY_EVENT);
    const page = await open((await view(shop)).entry + TAX);
    await textOf(page, '[data-turn="1"] .call .subagent').toContain('It is in src/tax.js.');
    await textsOf(page, '[data-turn="2"] .gate span').toEqual([
      'The gate asked owner: approved by ada',
      'The gate denied this call',
    ]);
    await textsOf(page, '[data-turn="2"] :is(.removed, .added) .text').toEqual(['rate = 0.1', 'rate = 0.2']);
    await textOf(page, '.compaction').toContain('9,000 → 300 tokens');
    await textOf(page, '.harness').toContain('Recalled two notes');
    await textOf(page, '[data-turn="3"]').toContain('No reply in time.');
    await page.getByText('The judge call').click();
    await textOf(page, '.sidebar').toContain('It was never checked.');
    await page.keyboard.press('j');
    await eventually(() => page.locator(':focus').getAttribute('data-turn')).toBe('1');

    await page.keyboard.press('t');
    await textsOf(page, 'a.span > :first-child').toEqual([
      ...['shop', 'turn 1', 'delegate', 'scout', 'turn 1', 'compaction call', 'compaction'],
      ...['turn 2', 'edit', 'deploy · denied', 'turn 3'],
    ]);
    const bar = page.locator('a.span', { hasText: 'edit' }).locator('.bar');
    expect(await bar.getAttribute('style')).toBe('left: 80%; width: 5%;');
    await page.keyboard.press('t');
    await textOf(page, '.trial-main').toMatch(/deployed\s+false.*logo\.png\s+new · binary/s);
  });

  test('says so when a transcript cannot be drawn, and still shows the rest', async () => {
    const shop = project();
    storeTrial(shop.dir, 'reports/first', [call(1, 0, 'edit', { files: [{ path: 'a', after: 7 }] })]);
    const page = await open((await view(shop)).entry + TAX);
    await textOf(page, '[role=alert]').toMatch(/cannot be drawn|damaged transcript/);
    await page.keyboard.press('1');
    await textsOf(page, TASKS).toEqual(['tax']);
  });

  test('shows thresholds, and whether one variant really is worse', async () => {
    const variants = { sighted: {}, blind: { tools: { look: { fail: 'It is dark.' } } } };
    const suite = { ...lookups({ call: 'look' }), variants, thresholds: { pass_rate: 0.9 } };
    const shop = project({ 'evals/shop.yaml': suite });
    await shop.run();
    const page = await open(`${(await view(shop)).entry}#/runs/run-1/scores`);
    await textOf(page, '.card').toMatch(/✗ shop \[blind\]: pass rate at least 90.0%; got 0%/);
    await textOf(page, '.card').toMatch(/blind against sighted\s+worse\s+-100.0 pts/);
  });

  test('labels from the keyboard, blind until then, and the label decides the trial', async () => {
    const desk = project({ 'evals/desk.yaml': REVIEWED_SUITE });
    await desk.run();
    const viewer = await view(desk);
    const page = await open(viewer.url.replace('#/', '#/runs/run-1/review?sample=10'));
    await textOf(page, '.transcript').toContain('Good day.');
    expect(page.url()).not.toContain(viewer.token);
    await page.keyboard.type('nKind enough\np');
    await textOf(page, '.question').toContain('Saved as ada');
    await page.keyboard.press('j');
    await textOf(page, '.transcript').toContain('Go.');
    expect(await page.locator('#app').innerHTML()).not.toMatch(/secret-variant|Too curt/);
    await page.keyboard.press('f');
    await textOf(page, '.sidebar').toMatch(/Too curt by far.*secret-variant/s);
    await page.keyboard.press('x');
    await textOf(page, '.sidebar').toContain('stay hidden');
    await page.keyboard.press('1');
    await textsOf(page, '.grid td:not(.why)').toEqual(['passed', 'failed']);
    expect((await desk.evals(['show', 'run-1', 'greets'])).stdout).toContain('ada labelled it pass: Kind enough');
  });

  test('says so when a label was not saved', async () => {
    const desk = project({ 'evals/desk.yaml': REVIEWED_SUITE });
    await desk.run();
    const page = await open(`${(await view(desk)).entry}#/runs/run-1/review`);
    await page.getByRole('button', { name: 'pass' }).waitFor();
    await page.evaluate(() => localStorage.clear());
    await page.getByRole('button', { name: 'pass' }).click();
    await textOf(page, '[role=alert]').toContain('Not saved. The viewer needs the token');
  });

  test("follows the system's theme until it is switched, and fits a phone", async () => {
    const shop = project();
    storeTrial(shop.dir, 'reports/first', EVERY_EVENT);
    const { entry } = await view(shop);
    const page = await open(entry + TAX, { colorScheme: 'dark', viewport: { width: 360, height: 700 } });
    const isDark = () => page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)) < 128);
    await page.locator('.transcript').first().waitFor();
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);
    expect(await isDark()).toBe(true);
    await page.getByLabel('Switch between light and dark').click();
    await page.reload();
    await eventually(isDark).toBe(false);
  });
});
