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

/** The one way that the service is called, by the fence and by the contract check alike. */
export function validateClient(
  service: { readonly url: string; readonly service_key?: string | undefined },
  dispatcher: Dispatcher,
): AskValidate {
  const { origin, pathname: path } = new URL(`${service.url}/v1/validate`);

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
