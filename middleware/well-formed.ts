import type { Request, RequestHandler } from 'express';
import type { Limits } from '../src/config/settings.js';
import { Refusal } from '../src/core/errors.js';

/** The checks that Node would answer itself, with no CORS headers, problem document or log line. */
export function wellFormed(limits: Limits): RequestHandler {
  return function refuseMalformedHead(req, _res, next) {
    const { host, expect } = req.headers;
    if (headBytes(req) > limits.header_bytes) throw headersTooLarge(limits);
    if (host === undefined && req.httpVersion === '1.1') {
      throw new Refusal('bad_request', 'An HTTP/1.1 request needs a Host header.');
    }
    if (expect !== undefined && expect.toLowerCase() !== '100-continue') {
      throw new Refusal('bad_request', 'The only Expect that the gateway meets is 100-continue.');
    }
    next();
  };
}

export function headersTooLarge({ header_bytes }: Limits): Refusal {
  const detail = `The headers are over the limit of ${header_bytes} bytes (header_bytes).`;
  return new Refusal('headers_too_large', detail);
}

/** As Node's parser counts them: the URL, names and values, at one character a byte. */
function headBytes({ url, rawHeaders }: Request): number {
  return rawHeaders.reduce((sum, text) => sum + text.length, url.length);
}
