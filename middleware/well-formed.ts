import type { RequestHandler } from 'express';
import { Refusal } from '../src/core/errors.js';

/** The checks that Node would answer itself, with no problem document and no line in the log. */
export function wellFormed(): RequestHandler {
  return function refuseMalformedHead({ headers: { host, expect }, httpVersion }, _res, next) {
    if (host === undefined && httpVersion === '1.1') {
      throw new Refusal('bad_request', 'An HTTP/1.1 request needs a Host header.');
    }
    if (expect !== undefined && expect.toLowerCase() !== '100-continue') {
      throw new Refusal('bad_request', 'The only Expect that the gateway meets is 100-continue.');
    }
    next();
  };
}
