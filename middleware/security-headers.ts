import { IncomingMessage, ServerResponse } from 'node:http';
import { Socket } from 'node:net';
import type { RequestHandler } from 'express';
import helmet from 'helmet';

export interface SecurityHeadersOptions {
  /** Whether pages of other origins are meant to load what the gateway serves. */
  readonly crossOrigin: boolean;
}

/** Helmet's headers do not depend on the request, so it runs once. */
export function securityHeaders({ crossOrigin }: SecurityHeadersOptions): RequestHandler {
  const sample = new ServerResponse(new IncomingMessage(new Socket()));
  helmet({
    // It would send the console's own scripts to an https:// address where nothing listens.
    contentSecurityPolicy: { directives: { upgradeInsecureRequests: null } },
    crossOriginResourcePolicy: { policy: crossOrigin ? 'cross-origin' : 'same-origin' },
  })(sample.req, sample, () => undefined);
  const headers = Object.entries(sample.getHeaders()).map(([name, value]) => ({
    name,
    value: String(value),
  }));

  return function setSecurityHeaders(_req, res, next) {
    for (const { name, value } of headers) res.setHeader(name, value);
    next();
  };
}
