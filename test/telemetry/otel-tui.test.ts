import { once } from 'node:events';
import { createServer } from 'node:net';
import { expect, test, vi } from 'vitest';
import { terminal } from '../cli/tmux.ts';
import { project } from '../support/project.ts';
import { findProgram, lacks } from '../support/requires.ts';

const otelTui = findProgram('otel-tui');

async function freePorts() {
  const servers = [createServer(), createServer()].map((server) => server.listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server) => `${server.address().port}`);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}

test.skipIf(lacks('otel-tui and tmux', otelTui && findProgram('tmux'))).each(['http/protobuf', 'http/json'])(
  'otel-tui shows a trial as a tree of turns, sent as %s',
  async (protocol) => {
    const [http, grpc] = await freePorts();
    const flags = ['--host', '127.0.0.1', '--disable-internal-metrics', '--http', http, '--grpc', grpc];
    const screen = terminal([otelTui, ...flags], { columns: 180, rows: 45 });
    const endpoint = `http://127.0.0.1:${http}`;
    await vi.waitFor(() => fetch(endpoint), 30_000);

    const { evals, run } = project();
    await evals(['init']);
    const env = { OTEL_EXPORTER_OTLP_ENDPOINT: endpoint, OTEL_EXPORTER_OTLP_PROTOCOL: protocol };
    expect((await run(['--filter', 'refunds-an-order'], env)).code).toBe(0);
    await screen.shows('span count: 9');
    screen.press('Enter');
    const timeline = await screen.shows('test.case.name: refunds-an-order');
    expect([...timeline.matchAll(/^││([ └▼]+[a-z_]+ \S+)/gm)].map(([, span]) => span)).toEqual([
      '▼invoke_agent support',
      '└▼turn 1',
      ' └ chat stub',
      ' └ execute_tool find_order',
      '└▼turn 2',
      ' └ chat stub',
      ' └ execute_tool issue_refund',
      '└▼turn 3',
      ' └ chat stub',
    ]);
  },
);
