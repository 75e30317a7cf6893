import type { Dispatcher } from 'undici';
import { messageOf } from '../core/errors.js';
import { exchange } from './exchange.js';
import type { Occasion } from './types.js';
import { readValidateReply, type Reading, type ValidateRequest } from './validate-contract.js';

export type AskValidate = (
  request: ValidateRequest,
  timeoutMs: number,
  occasion?: Occasion,
) => Promise<Reading>;

/** `base` may come with or without a trailing slash or `/v1/validate`. */
export function validateEndpoint(base: string): URL {
  const url = new URL(base);
  url.pathname = `${url.pathname.replace(/(\/v1\/validate)?\/*$/, '')}/v1/validate`;
  return url;
}

/** The one way that the service is called, by the fence and by the contract check alike. */
export function validateClient(
  service: { readonly url: string; readonly service_key?: string | undefined },
  dispatcher: Dispatcher,
): AskValidate {
  const { origin, pathname, search } = validateEndpoint(service.url);
  const path = pathname + search;

  return (request, timeoutMs, occasion) => {
    const headers = {
      'content-type': 'application/json',
      accept: 'application/json',
      'x-service-key': service.service_key,
      'x-request-id': occasion?.requestId,
      traceparent: occasion?.traceparent,
    };
    const body = JSON.stringify(request);
    return exchange(dispatcher, { origin, path, method: 'POST', headers, body }, timeoutMs).then(
      readValidateReply,
      (error: unknown) => ({ outcome: 'unavailable', why: `failed: ${messageOf(error)}` }),
    );
  };
}
