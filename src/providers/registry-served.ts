import type { Protocol } from '../core/model/message.ts';
import { servedAnthropic } from './anthropic/server.ts';
import { servedChat } from './openai-chat/server.ts';
import { servedResponses } from './openai-responses/server.ts';
import type { ServedWire } from './server-side.ts';

/** The protocols that the gateway serves to other programs. */
export const SERVED: Readonly<Record<Protocol, ServedWire>> = {
  anthropic: servedAnthropic,
  openai: servedResponses,
  'openai-chat': servedChat,
};
