import { type APIError, BaseAnthropic, type ClientOptions } from '@anthropic-ai/sdk';
import type { Endpoint } from '../endpoint.ts';
import { clientOptions, defaultHeaders, postingThrough, type SdkClient, statusError } from './client.ts';
import { sender } from './send.ts';

export class Client extends BaseAnthropic {
  constructor(endpoint: Endpoint, options: ClientOptions = {}) {
    // The SDK's own spans would double ours.
    super({ ...clientOptions(endpoint), openTelemetry: false, ...options });
    // The SDK's types hide this field, and no option keeps the variable out.
    (this as unknown as { _options: ClientOptions })._options.defaultHeaders = defaultHeaders(endpoint);
  }

  protected override makeStatusError(...[status, json, text, headers]: Parameters<typeof statusError>): APIError {
    throw statusError(status, json, text, headers);
  }
}

export function connect(endpoint: Endpoint, stallMs: number): SdkClient {
  return { post: postingThrough(new Client(endpoint), sender(endpoint, stallMs)) };
}
