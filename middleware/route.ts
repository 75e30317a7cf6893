import { METHODS, type IncomingMessage } from 'node:http';
import type { RequestHandler } from 'express';
import { Refusal } from '../src/core/errors.js';
import { beforeQuery, queryOf } from '../src/core/url.js';
import { tokensIn } from '../src/proxy/hop-by-hop.js';
import { methodOverrideHeaders } from '../src/proxy/request-headers.js';
import type { RouteTable } from '../src/proxy/routes.js';
import { decode } from '../src/proxy/spellings.js';
import { METHOD_FIELD } from '../src/proxy/tool-arguments.js';
import { contextOf } from './context.js';

const schemeAndHost = /^https?:\/\/[^/?#\\]*\/?/i;

/** Finds the request's route, as `context.route`. */
export function route({ table }: { readonly table: RouteTable }): RequestHandler {
  return function matchRoute(req, _res, next) {
    if (!req.url.startsWith('/')) req.url = originForm(req.url);
    contextOf(req).route = table.match(req.method, beforeQuery(req.url), overrideOf(req));
    next();
  };
}

/** An absolute URL's host is not the caller's to choose. */
function originForm(target: string): string {
  if (schemeAndHost.test(target)) return target.replace(schemeAndHost, '/');
  throw new Refusal('bad_request', 'The request target must be a path.');
}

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
