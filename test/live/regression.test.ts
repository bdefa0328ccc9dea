import { expect, test } from 'vitest';
import { project } from '../support/project.ts';
import { APIS, llamaServer, modelOf } from './support.ts';

const NAMES = ['Anna', 'Ben', 'Carla', 'David', 'Emma', 'Felix', 'Grace', 'Hugo', 'Iris', 'Jack'];
const systemFor = (city) => `Answer in one short sentence, from these notes.\nEveryone lives in ${city}.`;
/** The wording varies, and the model is kept from the unlikely tokens on which it loses its way. */
const SAMPLING = { temperature: 0.8, top_k: 2, maxTokens: 40 };

test.for(APIS)('$title: a second sampling raises no alarm, and a ruined system prompt does', async (api) => {
  const site = project();
  async function sample(seed, system) {
    const server = await llamaServer({ seed });
    site.write('evals/places.yaml', {
      name: 'places',
      agent: { system, model: modelOf(api, server, SAMPLING) },
      tasks: NAMES.map((name) => ({
        id: name,
        prompt: `Where does ${name} live?`,
        expect: [{ contains: 'Paris' }],
      })),
    });
    const run = await site.run(['--live', '--concurrency', '1']);
    await server.stop();
    expect(run.rows.map(({ error }) => error?.message).join(''), run.output).toBe('');
    return { ...run, answers: run.rows.map(({ answer }) => answer) };
  }
  async function diff(before, after) {
    const { code, stdout, output } = await site.evals(['diff', before.out, after.out, '--json']);
    return { code, output, ...JSON.parse(stdout) };
  }

  const first = await sample(1, systemFor('Paris'));
  const second = await sample(2, systemFor('Paris'));
  expect(second.answers).not.toEqual(first.answers);
  const same = await diff(first, second);
  expect(same.verdict, same.output).not.toBe('regressed');
  expect(same, same.output).toMatchObject({ code: 0, regressed_tasks: [] });

  // A variable that was never filled in: the model cannot know the city.
  const ruined = await diff(first, await sample(2, systemFor(undefined)));
  expect(ruined, ruined.output).toMatchObject({ code: 1, verdict: 'regressed' });
  expect(ruined.p_value).toBeLessThan(0.025);
});
