import { Agent as HttpAgent, type IncomingMessage, request } from 'node:http';
import { type AgentOptions, Agent as HttpsAgent } from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';

export interface Answer {
  status: number;
  body: Buffer;
  retryAfter: string | undefined;
}

/** The statuses that OTLP/HTTP says to retry. */
export const BUSY = [429, 502, 503, 504];
const MAX_RETRIES = 5;
const FIRST_BACKOFF_MS = 1000;
const MAX_ANSWER_BYTES = 4 * 2 ** 20;

/** Posts to one collector over a kept-alive connection, with the retries of the OTLP/HTTP specification. */
export class CollectorClient {
  readonly #url: URL;
  readonly #headers: Record<string, string>;
  readonly #timeoutMs: number;
  readonly #agent: HttpAgent;
  #hasAnswered = false;

  constructor(url: URL, headers: Record<string, string>, timeoutMs: number, tls: AgentOptions) {
    this.#url = url;
    this.#headers = headers;
    this.#timeoutMs = timeoutMs;
    this.#agent = new (url.protocol === 'https:' ? HttpsAgent : HttpAgent)({ keepAlive: true, ...tls });
  }

  /** Retries for as long as the timeout allows. Rejects when the last attempt got no answer. */
  async post(body: Uint8Array): Promise<Answer> {
    const deadline = performance.now() + this.#timeoutMs;
    for (let retries = 0; ; retries++) {
      const result = await this.#attempt(body).catch((error: Error) => error);
      const isError = result instanceof Error;
      // A collector that was never reached is most likely not running, and waiting would only delay the run.
      const mayRecover = isError ? this.#hasAnswered : BUSY.includes(result.status);
      const backoffMs = FIRST_BACKOFF_MS * 1.5 ** retries * (0.8 + 0.4 * Math.random());
      const waitMs = (isError ? undefined : retryAfterMs(result.retryAfter)) ?? backoffMs;
      if (!isError) this.#hasAnswered = true;
      if (mayRecover && retries < MAX_RETRIES && performance.now() + waitMs < deadline) {
        await sleep(waitMs);
        continue;
      }
      this.#hasAnswered = !isError;
      if (isError) throw result;
      return result;
    }
  }

  close(): void {
    this.#agent.destroy();
  }

  async #attempt(body: Uint8Array): Promise<Answer> {
    const options = { method: 'POST', headers: this.#headers, agent: this.#agent, timeout: this.#timeoutMs };
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      const sent = request(this.#url, options, resolve).on('error', reject);
      // After long synchronous work, timers fire before the socket is read. So check again once it has been.
      sent.on('socket', (socket) => {
        const progress = () => `${socket.connecting} ${socket.bytesRead} ${socket.writableLength}`;
        const onTimeout = () => {
          const before = progress();
          setImmediate(() => progress() === before && sent.destroy(new Error('the request timed out')));
        };
        socket.on('timeout', onTimeout);
        sent.once('close', () => socket.off('timeout', onTimeout));
      });
      sent.end(body);
    });
    const chunks: Buffer[] = [];
    let bytes = 0;
    for await (const chunk of response) {
      bytes += chunk.length;
      if (bytes > MAX_ANSWER_BYTES) throw new Error('its answer is over the limit of 4 MB');
      chunks.push(chunk);
    }
    const { statusCode = 0, headers } = response;
    return { status: statusCode, body: Buffer.concat(chunks), retryAfter: headers['retry-after'] };
  }
}

/** The header holds seconds or a date. */
function retryAfterMs(header: string | undefined): number | undefined {
  const ms = /^\d+$/.test(header ?? '') ? Number(header) * 1000 : Date.parse(header ?? '') - Date.now();
  return Number.isNaN(ms) ? undefined : Math.max(0, ms);
}
