import type { Env } from '../core/run.ts';
import { isJev, isStub, type ModelSpec } from '../core/spec/model.ts';
import { type NamedProxy, proxyFor } from './http/proxy.ts';
import { splitModelId } from './requests.ts';

/** Where a model's requests go, and all that goes with them. */
export interface Endpoint {
  url: string;
  /** Where `url` was set, for messages. */
  urlSource: string;
  key: string | undefined;
  /** The variable that should hold the key; none for a suite's `base_url` without `api_key_env`. */
  keyVariable: string | undefined;
  headers: Record<string, string>;
  proxy: NamedProxy | undefined;
}

const VENDORS = {
  anthropic: { prefix: 'ANTHROPIC', url: 'https://api.anthropic.com', headerVariables: {} },
  typesafe: { prefix: 'TYPESAFE', url: 'https://api.typesafe.ai', headerVariables: {} },
  openai: {
    prefix: 'OPENAI',
    url: 'https://api.openai.com/v1',
    headerVariables: { 'openai-organization': 'OPENAI_ORG_ID', 'openai-project': 'OPENAI_PROJECT_ID' },
  },
};

/** What the adapters themselves put in a request. */
const RESERVED_PARAMS = ['model', 'messages', 'input', 'stream'];

function vendorOf(spec: ModelSpec) {
  if (isJev(spec)) return VENDORS.typesafe;
  return splitModelId(spec.id).protocol === 'anthropic' ? VENDORS.anthropic : VENDORS.openai;
}

/** A suite may come from anyone, so its `base_url` is sent nothing from the environment that it does not name. */
export function endpointOf(spec: ModelSpec, env: Env): Endpoint {
  const read = (name: string | undefined) => (name && env[name]?.trim()) || undefined;
  if (spec.base_url) {
    const { base_url: url, api_key_env: keyVariable } = spec;
    return { url, urlSource: 'base_url', key: read(keyVariable), keyVariable, headers: {}, proxy: proxyFor(url, env) };
  }
  const { prefix, url: vendorUrl, headerVariables } = vendorOf(spec);
  const usesToken = prefix === 'ANTHROPIC' && !read('ANTHROPIC_API_KEY') && read('ANTHROPIC_AUTH_TOKEN');
  const keyVariable = spec.api_key_env ?? (usesToken ? 'ANTHROPIC_AUTH_TOKEN' : `${prefix}_API_KEY`);
  const headers: Record<string, string> = {};
  for (const [header, variable] of Object.entries<string>(headerVariables)) {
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
  const problems = [
    urlProblem(endpoint),
    keyProblem(spec, endpoint),
    Object.entries(endpoint.headers).some(([name, value]) => !/^[\w.-]+$/.test(name) || !isHeaderValue(value)) &&
      `the ${vendorOf(spec).prefix}_ variables set a header that cannot be sent; write one "Name: value" a line`,
    spec.previous_response_id &&
      splitModelId(spec.id).protocol !== 'openai' &&
      '`previous_response_id` is for openai/ models only',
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
  const isVendor = URL.canParse(url) && new URL(url).host === new URL(vendorOf(spec).url).host;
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
