import { once } from 'node:events';
import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { launchChromium } from './chromium.ts';

/** `evals view` in a project, on a free port. */
export async function view(project, args = []) {
  const started = project.start(['view', ...args, '--port', '0'], { RETAKE_REVIEWER: 'ada' });
  await Promise.race([once(started.child.stdout, 'data'), started.done]);
  const url = new URL(/http\S+/.exec(started.seen.stdout)?.[0] ?? started.seen.stderr);

  /** Unlike fetch, it sends the path and the Host as given. */
  async function ask(
    path,
    { body, headers: given, token = body === undefined ? url.searchParams.get('token') : '' } = {},
  ) {
    const headers = { 'x-retake-token': token, ...given };
    const method = body === undefined ? 'GET' : 'POST';
    const [response] = await once(
      request({ host: url.hostname, port: url.port, path, method, headers }).end(body),
      'response',
    );
    return { status: response.statusCode, headers: response.headers, body: await text(response) };
  }
  const get = async (path) => JSON.parse((await ask(path)).body);
  const entry = `${url.origin}/${url.search}`;
  return { ...started, url: url.href, entry, origin: url.origin, token: url.searchParams.get('token'), ask, get };
}

/** For a describe block. A page fails its test if it throws, breaks its policy, or asks any other origin for anything. */
export function useChromium() {
  let browser;
  beforeAll(async () => {
    browser = await launchChromium();
  });
  afterAll(() => browser?.close());
  return async function open(url, options = {}) {
    const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, ...options });
    const faults = [];
    const own = url.startsWith('file:') ? url.split('#')[0] : `${new URL(url).origin}/`;
    page.on('pageerror', (error) => faults.push(error.message));
    page.on('console', (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()));
    page.on('request', (sent) => sent.url().startsWith(own) || faults.push(sent.url()));
    onTestFinished(async () => {
      await page.close();
      expect(faults).toEqual([]);
    });
    await page.goto(url);
    return page;
  };
}

export const eventually = (read) => expect.poll(read, { timeout: 20_000 });
export const textsOf = (page, selector) => eventually(() => page.locator(selector).allInnerTexts());
export const textOf = (page, selector) =>
  eventually(async () => (await page.locator(selector).allInnerTexts()).join('\n'));

const verdict = (word) => ({
  id: 'stub',
  script: [{ say: JSON.stringify({ reason: 'Too curt by far.', verdict: word }) }],
});

/** One question for a person and one for a judge, who fails it. */
export const REVIEWED_SUITE = {
  name: 'desk',
  judge: verdict('fail'),
  variants: { 'secret-variant': { model: 'stub' } },
  tasks: [
    { id: 'greets', prompt: 'Hello', script: [{ say: 'Good day.' }], expect: [{ human: 'It is warm.' }] },
    { id: 'parts', prompt: 'Bye', script: [{ say: 'Go.' }], expect: [{ judge: 'It is polite.' }] },
  ],
};
