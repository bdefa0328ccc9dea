import type { ChildProcess } from 'node:child_process';
import { type AddressInfo, Server } from 'node:net';
import { shellWord } from '../base/text.ts';

// A Linux sandbox has a loopback of its own. A socket that listens there can still be served from outside, which
// spares each request the proxy's three hops and their 40 ms of delayed acknowledgements.

export function portOf(server: Server): number {
  return (server.address() as AddressInfo).port;
}

/** For the start script: opens the server's port inside, and sends the socket out over Node's channel. */
export function handOverLines(server: Server): string[] {
  const script = `const server = require('net').createServer().listen(${portOf(server)}, '127.0.0.1', () => process.send('', server, () => process.exit()))`;
  return [
    `${shellWord(process.execPath)} -e ${shellWord(script)} </dev/null || exit`,
    'exec 3>&-',
    'unset NODE_CHANNEL_FD NODE_CHANNEL_SERIALIZATION_MODE',
  ];
}

/** Gives `server` the connections of the socket that the child sends, for as long as the child lives. */
export function takeOver(child: ChildProcess, server: Server): void {
  child.once('message', (_, inner) => {
    if (!(inner instanceof Server)) return;
    inner.on('connection', (socket) => server.emit('connection', socket.setNoDelay()));
    child.once('close', () => inner.close());
  });
}
