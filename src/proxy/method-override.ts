import { METHODS, type IncomingMessage } from 'node:http';
import { Refusal } from '../core/errors.js';
import { queryOf } from '../core/url.js';
import { tokensIn } from './hop-by-hop.js';
import { decode } from './spellings.js';

export const methodOverrideHeaders = [
  'x-http-method-override',
  'x-http-method',
  'x-method-override',
];

/** Several frameworks route by it, so it could turn one tool's call into another's. */
export const METHOD_FIELD = '_method';

/** The other method that an upstream might run this request as. */
export function overrideOf({ headers, url = '' }: IncomingMessage): string | undefined {
  const query = queryOf(url);
  let named = '';
  for (const name of methodOverrideHeaders) {
    if (name in headers) named += `,${String(headers[name])}`;
  }
  for (const pair of query ? query.split(/[&;]/) : []) {
    const [name = '', value = ''] = pair.split('=', 2);
    if (decode(name) === METHOD_FIELD) named += `,${decode(value.replaceAll('+', ' '))}`;
  }
  if (named === '') return undefined;
  const tokens = tokensIn(named.toUpperCase());
  const methods = METHODS.filter((method) => tokens.includes(method));
  if (methods.length > 1) throw new Refusal('bad_request', 'The method overrides disagree.');
  return methods[0];
}
