import type { HttpProvider } from '../../core/model/provider.ts';
import { responsesWire } from './client.ts';

export const provider: HttpProvider = {
  ...responsesWire,
  connect: async (server, fetch) => (await import('./sdk.ts')).connect(server, fetch),
};
