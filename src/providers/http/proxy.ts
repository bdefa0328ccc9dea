import type { Env } from '../../core/run.ts';

export interface NamedProxy {
  url: string;
  /** Where it was set, for messages. */
  variable: string;
}

/** A proxy would take these for itself. */
const THIS_MACHINE = ['localhost', '127.0.0.1', '0.0.0.0', '[::1]'];

/** The proxy that the usual variables name for this URL. As in curl, the lower-case one wins. */
export function proxyFor(target: string, env: Env): NamedProxy | undefined {
  if (!URL.canParse(target)) return undefined;
  const { protocol, hostname, port } = new URL(target);
  const isSecure = protocol === 'https:';
  const name = isSecure ? 'https_proxy' : 'http_proxy';
  const variable = [name, name.toUpperCase()].find((one) => env[one]?.trim());
  const hosts = [hostname, `${hostname}:${port || (isSecure ? 443 : 80)}`];
  const isDirect = (entry: string) => entry === '*' || hosts.some((host) => `.${host}`.endsWith(`.${entry}`));
  const direct = (env.no_proxy || env.NO_PROXY || '').toLowerCase().match(/[^\s,]+/g) ?? [];
  if (!variable || THIS_MACHINE.includes(hostname)) return undefined;
  if (direct.some((entry) => isDirect(entry.replace(/^\*?\./, '')))) return undefined;
  const url = String(env[variable]).trim();
  return { url: url.includes('://') ? url : `http://${url}`, variable };
}
