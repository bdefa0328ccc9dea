import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { onTestFinished } from 'vitest';
import { project } from '../support/project.ts';
import { findProgram } from '../support/requires.ts';
import { until } from './support.ts';

export const redisServer = findProgram('redis-server', 'valkey-server');
export const PASSWORD = 'Zq9-queue-password-123';

/** It stores nothing, so a restart loses all that it held. */
export async function redis() {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address();
  await new Promise((resolve) => probe.close(resolve));
  const { dir } = project();
  let child;
  async function start() {
    let log = '';
    const args = ['--port', `${port}`, '--bind', '127.0.0.1', '--save', '', '--requirepass', PASSWORD];
    child = spawn(redisServer, args, { cwd: dir, env: {} });
    child.stdout.on('data', (text) => (log += text));
    await until(() => log.includes('Ready to accept'));
  }
  onTestFinished(() => void child.kill('SIGKILL'));
  await start();
  const stop = () => child.kill('SIGKILL') && once(child, 'close');
  return { url: `redis://:${PASSWORD}@127.0.0.1:${port}`, start, stop, signal: (name) => child.kill(name) };
}
