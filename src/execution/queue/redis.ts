import { once } from 'node:events';
import type * as Bull from 'bullmq';
import type { Redis } from 'ioredis';
import { ConfigError, describeError } from '../../base/error.ts';
import { POLL_MS, PREFIX } from './protocol.ts';

const OPEN_SECONDS = 10;

/** A process's connection to Redis. It reconnects by itself. */
export class RedisConnection {
  readonly bull: typeof Bull;
  readonly redis: Redis;
  /** The server without its password. */
  readonly name: string;

  /** Throws `ConfigError` if the optional packages are missing or the server cannot be used. */
  static async open(url: string): Promise<RedisConnection> {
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
    const redis = new Redis(url, { maxRetriesPerRequest: null, retryStrategy: () => POLL_MS }).on('error', ignore);
    const connection = new RedisConnection(bull, redis, new URL(url).host);
    try {
      // This fails at any error, a missing database too, after which the client would go on in database 0.
      await once(redis, 'ready', { signal: AbortSignal.timeout(OPEN_SECONDS * 1000) });
    } catch (error) {
      redis.disconnect();
      const isLate = error instanceof Error && error.name === 'AbortError';
      const cause = isLate ? `no answer within ${OPEN_SECONDS} s` : describeError(error);
      throw new ConfigError(`Cannot use Redis at ${connection.name}: ${cause}`);
    }
    return connection;
  }

  private constructor(bull: typeof Bull, redis: Redis, name: string) {
    this.bull = bull;
    this.redis = redis;
    this.name = name;
  }

  /** What each BullMQ object is built with. */
  get options() {
    return { connection: this.redis, prefix: PREFIX };
  }

  get isUp(): boolean {
    return this.redis.status === 'ready';
  }
}

/** For Redis's errors: the client reconnects, and the next poll repeats what failed. */
export function ignore(): undefined {
  return undefined;
}

/** Gives undefined for a command that fails or takes 2 s, as on a server that is down. */
export function briefly<T>(work: Promise<T>): Promise<T | undefined> {
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<undefined>((resolve) => (timer = setTimeout(() => resolve(undefined), 4 * POLL_MS)));
  return Promise.race([work.catch(ignore), late]).finally(() => clearTimeout(timer));
}
