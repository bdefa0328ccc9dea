import { modelServer } from '../support/model-server.ts';
import { project } from '../support/project.ts';
import { redis } from './redis.ts';
import { until } from './support.ts';

/** Each worker has a folder of its own and the keys. The run's own folder has no key. */
export async function fleet(suite, handler, workerSuites, files = {}) {
  const [queue, server] = [await redis(), await modelServer(handler)];
  const workers = workerSuites.map((own, index) => {
    const home = project(
      { 'evals/s.yaml': own, ...files },
      { ...server.env, OPENAI_API_KEY: `sk-test-worker-${index}` },
    );
    return { ...home, ...home.start(['worker', '--queue', queue.url, '--concurrency', '4']) };
  });
  await until(() => workers.every(({ seen }) => seen.stderr.includes('Waiting')));
  return { queue, server, workers, ...project({ 'evals/s.yaml': suite, ...files }) };
}

export const workerOf = ({ headers }) => Number(/worker-(\d)/.exec(headers.authorization)?.[1]);
