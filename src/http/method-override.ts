import { METHODS, type IncomingMessage } from 'node:http';
import { Refusal } from '../core/errors.js';
import { decode, queryOf } from '../core/url.js';
import { tokensIn } from './headers.js';

export const methodOverrideHeaders = [
  'x-http-method-override',
  'x-http-method',
  'x-method-override',
];

/**
 * A pattern for `_method`, by which several frameworks route. PHP drops leading spaces and reads
 * `.` as `_`; Rack drops brackets, and qs makes a list of them.
 */
export const METHOD_FIELD = String.raw`[\s[\]]*[_.]method(?=$|[[\]=;"'\0\s])`;
const methodField = new RegExp(`^${METHOD_FIELD}`, 'i');
/** The word, or an escaped letter. */
const mayNameMethod = /method|%[4-7]/i;

export function isMethodField(name: string): boolean {
  return methodField.test(name);
}

/** The other method that an upstream might run this request as. */
export function overrideOf({ headers, url = '' }: IncomingMessage): string | undefined {
  const query = queryOf(url);
  let named = '';
  for (const name of methodOverrideHeaders) {
    if (name in headers) named += `,${String(headers[name])}`;
  }
  for (const pair of mayNameMethod.test(query) ? query.split(/[&;]/) : []) {
    const [name = '', value = ''] = pair.replaceAll('+', ' ').split('=', 2);
    if (isMethodField(decode(name))) named += `,${decode(value)}`;
  }
  if (named === '') return undefined;
  const tokens = tokensIn(named.toUpperCase());
  const methods = METHODS.filter((method) => tokens.includes(method));
  if (methods.length > 1) throw new Refusal('bad_request', 'The method overrides disagree.');
  return methods[0];
}
