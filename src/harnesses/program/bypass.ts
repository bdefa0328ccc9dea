import { stringifyJson } from '../../base/json/json.ts';
import type { StatedTotals, TrialEvent } from '../../core/event.ts';
import type { SandboxOptions } from '../../core/spec/workspace.ts';

/** Hosts that serve models. The name before a regional one is only an example, for wildcards to be tried on. */
const MODEL_HOSTS = [
  'api.anthropic.com',
  'api.openai.com',
  'chatgpt.com',
  'generativelanguage.googleapis.com',
  'aiplatform.googleapis.com',
  'bedrock-runtime.us-east-1.amazonaws.com',
  'resource.openai.azure.com',
  'resource.services.ai.azure.com',
  'openrouter.ai',
  'ai-gateway.vercel.sh',
  'gateway.ai.cloudflare.com',
  'router.huggingface.co',
  'api.cerebras.ai',
  'api.cohere.com',
  'api.deepseek.com',
  'api.fireworks.ai',
  'api.groq.com',
  'api.mistral.ai',
  'api.perplexity.ai',
  'api.together.xyz',
  'api.x.ai',
];
const REGIONAL_HOST = /^bedrock-runtime\.|-aiplatform\.googleapis\.com$|\.(openai|services\.ai)\.azure\.com$/;

export interface Reach extends Pick<SandboxOptions, 'hosts' | 'unconfined'> {
  /** Where the suite's own model is served. */
  modelUrl: string | undefined;
}

const UNSEEN: StatedTotals = { modelCalls: null, usage: null, costUsd: null, mayLackCalls: true };
const PARTLY_SEEN: StatedTotals = { mayLackModelCalls: true, mayLackCalls: true };

/** The sign, if there is one, that a program called a model, and so perhaps tools of its own, past the gateway. */
export function findBypass(
  reach: Reach,
  requests: number,
  events: readonly TrialEvent[],
  printed: string | undefined,
): { sign: string; totals: StatedTotals } | undefined {
  if (requests === 0) return { sign: 'the agent made no request through the gateway', totals: UNSEEN };
  const { hosts = [], unconfined, modelUrl } = reach;
  const host = hosts.find((one) => servesModels(one.toLowerCase(), modelUrl));
  if (host) return { sign: `the agent can call a model at ${host} without the gateway`, totals: PARTLY_SEEN };
  if ((!unconfined && hosts.length === 0) || !printed || comesFrom(printed, events)) return undefined;
  return { sign: 'the agent can reach the network, and its answer is from no reply that it got', totals: PARTLY_SEEN };
}

function servesModels(entry: string, modelUrl: string | undefined): boolean {
  const [name = '', port] = entry.split(':');
  const covers = (host: string) => (name.startsWith('*.') ? host.endsWith(name.slice(1)) : host === name);
  if (REGIONAL_HOST.test(name) || MODEL_HOSTS.some(covers)) return true;
  if (!modelUrl || !URL.canParse(modelUrl)) return false;
  const url = new URL(modelUrl);
  return covers(url.hostname) && (!port || port === (url.port || (url.protocol === 'https:' ? '443' : '80')));
}

/** A program may print a part of a reply or a result, or wrap a reply in words of its own. */
function comesFrom(printed: string, events: readonly TrialEvent[]): boolean {
  const answer = wordsOf(printed);
  if (!answer.trim()) return true;
  return events.some((event) => {
    if (event.type === 'tool_call') return wordsOf(`${stringifyJson(event.args)} ${event.output}`).includes(answer);
    const reply = event.type === 'model_call' ? wordsOf(event.message.text) : '';
    return reply.trim() !== '' && (reply.includes(answer) || answer.includes(reply));
  });
}

/** Between spaces, so that only whole words match, and the same whether or not the text is quoted as JSON. */
function wordsOf(text: string): string {
  const unescaped = text.replace(/\\u([\da-f]{4})|\\[nrt]/gi, (_, code) =>
    code ? String.fromCharCode(Number.parseInt(code, 16)) : ' ',
  );
  return ` ${(unescaped.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []).join(' ')} `;
}
