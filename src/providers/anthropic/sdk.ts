import { BaseAnthropic, type ClientOptions } from '@anthropic-ai/sdk';
import type { Fetch, Post, Server } from '../../core/model/provider.ts';
import { postWith, sdkOptions, withoutVariable } from '../http/sdk.ts';

export function anthropicClient(server: Server, fetch: Fetch, options: ClientOptions = {}): BaseAnthropic {
  // The SDK's own spans would double ours.
  const all = { ...sdkOptions(server, fetch), openTelemetry: false as const, ...options };
  return withoutVariable('ANTHROPIC_CUSTOM_HEADERS', () => new BaseAnthropic(all));
}

export function connect(server: Server, fetch: Fetch): Post {
  return postWith(anthropicClient(server, fetch));
}
