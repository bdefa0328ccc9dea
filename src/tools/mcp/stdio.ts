import { setTimeout } from 'node:timers/promises';
import { type JSONRPCMessage, ReadBuffer, type Transport } from '@modelcontextprotocol/client';
import { describeError } from '../../base/error.ts';
import { lineMarker } from '../../base/json/integers-stream.ts';
import { stringifyJson } from '../../base/json/json.ts';
import { type ProcessTree, spawnTree, type TreeOptions } from '../../sandbox/process-tree.ts';
import { markMessage } from './integers.ts';

const KEPT_LOG_CHARS = 1500;
/** How long a server has to finish by itself once its input is closed. */
const GRACE_MS = 500;

/** Replaces the client's stdio transport, which would end the server but leave its child processes running. */
export class TreeTransport implements Transport {
  onclose: Transport['onclose'];
  onerror: Transport['onerror'];
  onmessage: Transport['onmessage'];
  /** Why the server is gone, once it is. */
  ending: string | undefined;
  /** The end of what it wrote to standard error. */
  log = '';
  /** The client detects a stdio transport by these two members, and then takes silence to mean an older protocol. */
  readonly stderr = null;
  readonly pid = null;
  readonly #argv: readonly string[];
  readonly #options: TreeOptions;
  #tree: ProcessTree | undefined;

  constructor(argv: readonly string[], options: TreeOptions) {
    this.#argv = argv;
    this.#options = options;
  }

  async start(): Promise<void> {
    const tree = spawnTree(this.#argv, this.#options);
    this.#tree = tree;
    const buffer = new ReadBuffer();
    tree.stderr.setEncoding('utf8').on('data', (text) => {
      this.log = (this.log + text).slice(-KEPT_LOG_CHARS);
    });
    const mark = lineMarker(markMessage);
    tree.stdout.setEncoding('utf8').on('data', (piece: string) => {
      try {
        buffer.append(Buffer.from(mark(piece)));
      } catch (error) {
        this.ending ??= describeError(error);
        void tree.kill();
      }
      while (this.#deliver(buffer));
    });
    void tree.ended
      .then((code) => `it exited with code ${code}`, describeError)
      .then((cause) => {
        this.ending ??= cause;
        this.onclose?.();
      });
  }

  async send(message: JSONRPCMessage): Promise<void> {
    if (this.ending) throw new Error(this.ending);
    this.#tree?.stdin.write(`${stringifyJson(message)}\n`);
  }

  async close(): Promise<void> {
    if (!this.#tree) return;
    this.#tree.stdin.end();
    await Promise.race([this.#tree.ended.catch(() => {}), setTimeout(GRACE_MS, undefined, { ref: false })]);
    await this.#tree.kill();
  }

  /** False once no whole line is left. */
  #deliver(buffer: ReadBuffer): boolean {
    try {
      const message = buffer.readMessage();
      if (message) this.onmessage?.(message);
      return message !== null;
    } catch (error) {
      this.onerror?.(error as Error);
      return true;
    }
  }
}
