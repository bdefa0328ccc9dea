import { deflateSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { modelServer } from '../support/model-server.ts';
import { project } from '../support/project.ts';
import { suiteOf } from '../support/suites.ts';

const pages = (count) => '<< /Type /Page >>\n'.repeat(count);
const packed = (data) => Buffer.concat([Buffer.from('%PDF-1.5\n<< /Type /ObjStm /N 50 >>\nstream\n'), data]);

test.each([
  ['one page', 'document', `%PDF-1.4\n<< /Type /Pages >>${pages(1)}${' '.repeat(200_000)}`, 1],
  ['fifty pages', 'document', `%PDF-1.4\n${pages(50)}`, 0],
  ['one compressed page', 'document', packed(Buffer.concat([deflateSync(pages(1)), Buffer.alloc(200_000)])), 1],
  ['fifty compressed pages', 'document', packed(deflateSync(pages(50))), 0],
  ['a large encrypted document', 'document', packed(Buffer.alloc(200_000, 7)), 0],
  ['thirty images', 'image', 'GIF89a', 0],
])('a cap of 100,000 input tokens knows whether %s can fit', async (_, type, bytes, calls) => {
  const server = await modelServer(() => ({ say: 'Read.' }));
  const model = { id: 'openai-chat/m', price: { input: 1, output: 1 }, params: { max_tokens: 100 } };
  const parts = Array(type === 'image' ? 30 : 1).fill({ [type]: './part.bin' });
  const site = project({ ...suiteOf({ model }, { prompt: ['Read.', ...parts] }), 'evals/part.bin': bytes }, server.env);
  const { code, output } = await site.run(['--live', '--max-cost', '0.1']);
  expect([server.requests.length, code], output).toEqual([calls, calls ? 0 : 3]);
});
