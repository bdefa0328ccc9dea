import type { Server } from '../core/model/provider.ts';
import { vendorOf } from '../core/model/vendors.ts';
import type { Env } from '../core/run.ts';
import { isCustom, isStub, type ModelSpec } from '../core/spec/model.ts';
import { type NamedProxy, proxyFor } from './http/proxy.ts';

/** Where a model's requests go, and which settings chose that. */
export interface Endpoint extends Server {
  /** Where `url` was set, for messages. */
  urlSource: string;
  /** The variable that should hold the key; none for a suite's `base_url` without `api_key_env`. */
  keyVariable: string | undefined;
  proxy: NamedProxy | undefined;
}

/** For a provider that answers by its own means. Its URL only names it to the throttle. */
export const NO_SERVER = { url: 'direct://provider', urlSource: 'provider', headers: {}, proxy: undefined };

/** What the providers themselves put in a request. */
const RESERVED_PARAMS = ['model', 'messages', 'input', 'stream'];

/** A suite may come from anyone, so its `base_url` is sent nothing from the environment that it does not name. */
export function endpointOf(spec: ModelSpec, env: Env): Endpoint {
  const read = (name: string | undefined) => (name && env[name]?.trim()) || undefined;
  if (spec.base_url) {
    const { base_url: url, api_key_env: keyVariable } = spec;
    return { url, urlSource: 'base_url', key: read(keyVariable), keyVariable, headers: {}, proxy: proxyFor(url, env) };
  }
  const { server } = vendorOf(spec.id);
  if (!server) return { ...NO_SERVER, key: read(spec.api_key_env), keyVariable: spec.api_key_env };
  const { prefix, url: vendorUrl, otherKeyVariable, headerVariables = {} } = server;
  const usesOtherKey = !read(`${prefix}_API_KEY`) && read(otherKeyVariable);
  const keyVariable = spec.api_key_env ?? (usesOtherKey ? otherKeyVariable : `${prefix}_API_KEY`);
  const headers: Record<string, string> = {};
  for (const [header, variable] of Object.entries(headerVariables)) {
    const value = read(variable);
    if (value) headers[header] = value;
  }
  for (const [, name = '', value = ''] of (read(`${prefix}_CUSTOM_HEADERS`) ?? '').matchAll(/^([^:\n]+):(.*)$/gm)) {
    headers[name.trim().toLowerCase()] = value.trim();
  }
  const urlSource = `${prefix}_BASE_URL`;
  const url = read(urlSource) ?? vendorUrl;
  return { url, urlSource, key: read(keyVariable), keyVariable, headers, proxy: proxyFor(url, env) };
}

/** What would make every call to this model fail. No message quotes a value, which may be a secret. */
export function endpointProblems(spec: ModelSpec, env: Env): string[] {
  if (isStub(spec)) return [];
  const endpoint = endpointOf(spec, env);
  const vendor = vendorOf(spec.id);
  const problems = [
    isCustom(spec) && !spec.provider && 'name its module with `provider: ./file.ts`',
    !isCustom(spec) && spec.provider && '`provider` is for custom/ models only',
    endpoint.url !== NO_SERVER.url && urlProblem(endpoint),
    keyProblem(spec, endpoint),
    Object.entries(endpoint.headers).some(([name, value]) => !/^[\w.-]+$/.test(name) || !isHeaderValue(value)) &&
      `the ${vendor.server?.prefix}_ variables set a header that cannot be sent; write one "Name: value" a line`,
    spec.previous_response_id && !vendor.chains && '`previous_response_id` is for openai/ models only',
    ...RESERVED_PARAMS.map((name) => spec.params?.[name] !== undefined && `\`${name}\` cannot be set under \`params\``),
  ];
  return problems.flatMap((problem) => (problem ? `${spec.id}: ${problem}` : []));
}

function urlProblem({ url, urlSource, proxy }: Endpoint): string | undefined {
  const isHttp = (text: string) => /^https?:\/\//i.test(text) && URL.canParse(text);
  const wrong = isHttp(url) ? proxy && !isHttp(proxy.url) && proxy.variable : urlSource;
  if (wrong) return `${wrong} is not an http:// or https:// URL`;
  const { username, password } = new URL(url);
  return username || password ? `${urlSource} holds a user name or password; give the key in a variable` : undefined;
}

function keyProblem(spec: ModelSpec, { url, key, keyVariable }: Endpoint): string | undefined {
  if (key) return isHeaderValue(key) ? undefined : `${keyVariable} holds a line break or a character that no key has`;
  const { server } = vendorOf(spec.id);
  const isVendor = server && URL.canParse(url) && new URL(url).host === new URL(server.url).host;
  if (!isVendor && !spec.api_key_env) return undefined;
  return keyVariable ? `${keyVariable} is not set` : keyAdvice(undefined);
}

export function keyAdvice(keyVariable: string | undefined): string {
  return keyVariable
    ? `check ${keyVariable}`
    : 'a `base_url` gets a key only from the variable that `api_key_env` names';
}

function isHeaderValue(value: string): boolean {
  return /^[\t -~]*$/.test(value);
}
