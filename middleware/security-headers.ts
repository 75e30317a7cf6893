import type { RequestHandler } from 'express';
import helmet from 'helmet';
import { DefaultHeaders } from '../src/http/default-headers.js';

export interface SecurityHeadersOptions {
  /** Whether pages of other origins are meant to load what the gateway serves. */
  readonly crossOrigin: boolean;
}

/** Helmet's headers do not depend on the request, so it runs once. */
export function securityHeaders({ crossOrigin }: SecurityHeadersOptions): RequestHandler {
  const headers = DefaultHeaders.setBy(
    helmet({
      // It would send the console's own scripts to an https:// address where nothing listens.
      contentSecurityPolicy: { directives: { upgradeInsecureRequests: null } },
      crossOriginResourcePolicy: { policy: crossOrigin ? 'cross-origin' : 'same-origin' },
    }),
  );

  return function setSecurityHeaders(_req, res, next) {
    headers.giveTo(res);
    next();
  };
}
