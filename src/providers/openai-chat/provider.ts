import type { HttpProvider } from '../../core/model/provider.ts';
import { chatWire } from './client.ts';

export const provider: HttpProvider = {
  ...chatWire,
  connect: async (server, fetch) => (await import('../openai-responses/sdk.ts')).connect(server, fetch),
};
