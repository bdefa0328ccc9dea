import type { HttpProvider } from '../../core/model/provider.ts';
import { withOutputInPrompt } from '../portable/output.ts';
import { portableRequest } from '../portable/request.ts';
import { anthropicWire } from './client.ts';
import { checkDefaultLimit, withLowerLimit } from './max-tokens.ts';
import { withPlainKeys } from './property-keys.ts';

export const provider: HttpProvider = {
  ...anthropicWire,
  adapt(asked) {
    const { request, restoreKeys } = withPlainKeys(portableRequest(asked));
    return { request, restore: (reply) => restoreKeys(checkDefaultLimit(asked, reply)) };
  },
  fallback: (request, message) => withLowerLimit(request, message) ?? withOutputInPrompt(request, message),
  connect: async (server, fetch) => (await import('./sdk.ts')).connect(server, fetch),
};
