import { ConfigError } from '../../base/error.ts';
import type { QueueAddress } from '../../core/run.ts';

/** What a run may store of its queue. The client takes a password from the query too. */
export function storedAddress(queue: string): QueueAddress {
  const { protocol, host, pathname, username, password, search } = new URL(queue);
  return { url: `${protocol}//${host}${pathname}`, is_partial: Boolean(username || password || search) };
}

/** The queue of a run that is resumed with none named. It never goes on with this machine's keys instead. */
export function resumedQueue(ref: string, address: QueueAddress | undefined): string | undefined {
  if (!address?.is_partial) return address?.url;
  throw new ConfigError(
    `${ref} began on the queue at ${address.url}, whose credentials are not stored. Add --queue with the whole URL.`,
  );
}
