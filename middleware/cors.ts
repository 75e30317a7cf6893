import corsHeaders from 'cors';
import type { RequestHandler } from 'express';
import { LRUCache } from 'lru-cache';
import { originMatcher } from '../src/core/origins.js';
import { DefaultHeaders } from '../src/http/default-headers.js';

export interface CorsOptions {
  readonly origins?: readonly string[];
  /** Lets listed origins send and receive the upstream's cookies. */
  readonly credentials?: boolean;
}

const methods = ['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE', 'OPTIONS'];
const exposedHeaders =
  'Retry-After,X-Request-Id,WWW-Authenticate,Mcp-Session-Id,Mcp-Protocol-Version';
const PREFLIGHT_CACHE_SECS = 600;
const REMEMBERED_ORIGINS = 256;

/** Answers every preflight, and lets listed origins read every other answer, refusals included. */
export function cors({ origins = [], credentials = false }: CorsOptions = {}): RequestHandler {
  const isListed = originMatcher(origins);
  const allowed = { origin: true, credentials, exposedHeaders, maxAge: PREFLIGHT_CACHE_SECS };
  // What the library says to an origin does not change, so it is asked once.
  const readingHeaders = new LRUCache<string, DefaultHeaders>({
    max: REMEMBERED_ORIGINS,
    memoMethod: (origin) => DefaultHeaders.setBy(corsHeaders(allowed), { origin }),
  });

  return function allowListedOrigins(req, res, next) {
    const { headers } = req;
    const { origin, 'access-control-request-method': method } = headers;
    const isPreflight = req.method === 'OPTIONS' && origin !== undefined && method !== undefined;

    if (origin !== undefined && isListed(origin)) {
      // The library takes any OPTIONS for a preflight, which would carry a plain one past the fence.
      if (isPreflight) {
        corsHeaders({ ...allowed, methods: [...new Set([...methods, method])] })(req, res, next);
        return;
      }
      const variesBy = res.getHeader('vary');
      readingHeaders.memo(origin).giveTo(res);
      if (variesBy !== undefined) res.setHeader('vary', variesBy).vary('Origin');
      next();
      return;
    }
    // Else a cache could serve this answer, with no CORS headers, to a listed origin.
    if (origins.length > 0) res.vary('Origin');
    if (isPreflight) res.status(204).end();
    else next();
  };
}
