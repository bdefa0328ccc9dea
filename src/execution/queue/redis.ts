import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type * as Bull from 'bullmq';
import type { Redis } from 'ioredis';
import { ConfigError, describeError } from '../../base/error.ts';
import { stringifyJson } from '../../base/json/json.ts';
import { BEAT_MS, KEYS } from './protocol.ts';

const INBOX_SECONDS = 600;
const POP_COUNT = 100;
const OPEN_SECONDS = 10;

/** A process's connections to Redis. They come back by themselves, and what is sent meanwhile is lost. */
export class Link {
  readonly bull: typeof Bull;
  readonly redis: Redis;
  /** The server without its password. */
  readonly name: string;

  /** Throws `ConfigError` if the optional packages are missing or the server cannot be used. */
  static async open(url: string): Promise<Link> {
    // An `@` past the host means that part of a password would be taken for the host, and then looked up and printed.
    if (!/^rediss?:\/\//.test(url) || !URL.canParse(url) || /\/\/[^/?#]*[/?#].*@|%(?![\da-f]{2})/i.test(url)) {
      throw new ConfigError(
        '--queue must be a URL such as redis://127.0.0.1:6379; in a password, percent-encode / ? # and %',
      );
    }
    if (!/^\/?\d*$/.test(new URL(url).pathname)) {
      throw new ConfigError('--queue must be a URL whose path, if any, is the number of a database, such as /1');
    }
    const [bull, { Redis }] = await Promise.all([import('bullmq'), import('ioredis')]).catch((error) => {
      if (!/MODULE_NOT_FOUND/.test(error.code)) throw error;
      throw new ConfigError('--queue needs two optional packages. Add them with: npm install -D bullmq ioredis');
    });
    // Not `lazyConnect`: BullMQ's copy of such a client fails for good if the server is down at its first use.
    const redis = new Redis(url, { maxRetriesPerRequest: null, retryStrategy: () => BEAT_MS }).on('error', ignore);
    const link = new Link(bull, redis, new URL(url).host);
    try {
      // This fails at any error, a missing database too, after which the client would go on in database 0.
      await once(redis, 'ready', { signal: AbortSignal.timeout(OPEN_SECONDS * 1000) });
    } catch (error) {
      redis.disconnect();
      const isLate = error instanceof Error && error.name === 'AbortError';
      const cause = isLate ? `no answer within ${OPEN_SECONDS} s` : describeError(error);
      throw new ConfigError(`Cannot use Redis at ${link.name}: ${cause}`);
    }
    return link;
  }

  private constructor(bull: typeof Bull, redis: Redis, name: string) {
    this.bull = bull;
    this.redis = redis;
    this.name = name;
  }

  get isUp(): boolean {
    return this.redis.status === 'ready';
  }

  post(owner: string, message: object): void {
    if (!this.isUp) return;
    const inbox = KEYS.inbox(owner);
    this.redis.pipeline().rpush(inbox, stringifyJson(message)).expire(inbox, INBOX_SECONDS).exec().catch(ignore);
  }

  /** Hands over each message for `owner`, in order, until the function that it returns is called. */
  listen(owner: string, receive: (text: string) => void): () => void {
    const reader = this.redis.duplicate().on('error', ignore);
    const inbox = KEYS.inbox(owner);
    let isOpen = true;
    void (async () => {
      while (isOpen) {
        const first = await reader.blpop(inbox, 1).catch(() => sleep(BEAT_MS, null, { ref: false }));
        if (!first) continue;
        receive(first[1]);
        for (const text of (await reader.lpop(inbox, POP_COUNT).catch(ignore)) ?? []) receive(text);
      }
    })();
    return () => {
      isOpen = false;
      reader.disconnect();
    };
  }
}

/** For Redis's errors: whatever failed is sent again. */
export function ignore(): undefined {
  return undefined;
}

/** For what must not hang on a server that is down. */
export function briefly<T>(work: Promise<T>): Promise<T | undefined> {
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<undefined>((resolve) => (timer = setTimeout(() => resolve(undefined), 4 * BEAT_MS)));
  return Promise.race([work.catch(ignore), late]).finally(() => clearTimeout(timer));
}
