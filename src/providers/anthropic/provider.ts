import type { HttpProvider } from '../../core/model/provider.ts';
import { anthropicWire } from './client.ts';

export const provider: HttpProvider = {
  ...anthropicWire,
  connect: async (server, fetch) => (await import('./sdk.ts')).connect(server, fetch),
};
