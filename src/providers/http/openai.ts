import { type APIError, OpenAI } from 'openai';
import type { Endpoint } from '../endpoint.ts';
import { clientOptions, defaultHeaders, postingThrough, type SdkClient, statusError } from './client.ts';
import { sender } from './send.ts';

class Client extends OpenAI {
  constructor(endpoint: Endpoint) {
    super({ ...clientOptions(endpoint), adminAPIKey: null, organization: null, project: null });
    this._options.defaultHeaders = defaultHeaders(endpoint);
  }

  protected override makeStatusError(...response: Parameters<typeof statusError>): APIError {
    throw statusError(...response);
  }
}

export function connect(endpoint: Endpoint, stallMs: number): SdkClient {
  return { post: postingThrough(new Client(endpoint), sender(endpoint, stallMs)) };
}
