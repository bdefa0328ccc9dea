import { describeError } from '../../base/error.ts';
import { objectOf, textOf } from '../fields.ts';
import { ProviderError } from '../provider-error.ts';

/** Codes for a connection that was never made, as against one that broke. */
const CANNOT_CONNECT = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(HOST|NET)UNREACH|ERR_SSL|ERR_TLS|UNABLE_TO)|CERT/;

/**
 * Carries a failure from the transport through an SDK. The SDKs discard any error whose message or cause says "timed
 * out", which a vendor's own message may, so this one says nothing and has no `cause`.
 */
export class RequestFailed extends Error {
  readonly failure: ProviderError;

  constructor(failure: ProviderError) {
    super('the request failed');
    this.failure = failure;
  }
}

/** For anything that the transport, or an SDK on top of it, throws. */
export function asProviderError(error: unknown): ProviderError {
  let cause = error;
  while (cause instanceof Error && cause.cause) cause = cause.cause;
  if (cause instanceof RequestFailed) return cause.failure;
  if (cause instanceof ProviderError) return cause;
  const message = describeError(cause);
  // An SDK's own timeout has no code.
  if (CANNOT_CONNECT.test(textOf(objectOf(cause).code)) || /timed out|connect timeout/i.test(message)) {
    return new ProviderError('unreachable', `cannot connect: ${message}`);
  }
  return new ProviderError('transient', `the connection broke: ${message}`);
}
