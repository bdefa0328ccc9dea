import type { Protocol } from '../core/model/message.ts';
import { anthropicWire } from './anthropic/client.ts';
import { chatWire } from './openai-chat/client.ts';
import { responsesWire } from './openai-responses/client.ts';
import type { Wire } from './provider.ts';

export const WIRES: Readonly<Record<Protocol, Wire>> = {
  anthropic: anthropicWire,
  openai: responsesWire,
  'openai-chat': chatWire,
};
