import { matchesWildcard } from '../../base/wildcard.ts';

/** Whether `address`, a host or host:port, names this URL's server. */
export function isAt(url: URL, address: string): boolean {
  const port = url.port || (url.protocol === 'https:' ? '443' : '80');
  return [url.hostname, `${url.hostname}:${port}`].includes(address.toLowerCase());
}

export function fitsRequest(
  { method, host, path }: { method?: string | undefined; host?: string | undefined; path: string },
  request: { method: string; url: string },
): boolean {
  const url = new URL(request.url);
  return (!method || method === request.method) && (!host || isAt(url, host)) && matchesWildcard(path, url.pathname);
}
