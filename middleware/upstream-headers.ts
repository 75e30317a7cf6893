import type { Request } from 'express';
import type { KeyRing } from '../src/identity/key-ring.js';
import { issueAssertion } from '../src/identity/tokens.js';
import { identityHeaders, passedHeaders } from '../src/proxy/request-headers.js';
import type { Upstream } from '../src/proxy/upstreams.js';
import { contextOf } from './context.js';

/** What the gateway itself tells an upstream of a request, as name, value, name, value. */
export async function gatewayHeaders(
  req: Request,
  upstream: Upstream,
  keyRing: KeyRing,
): Promise<string[]> {
  const { requestId, traceparent, admission } = contextOf(req);
  const headers = ['x-request-id', requestId, ...forwardedHeaders(req), ...upstream.headers];
  if (traceparent !== undefined) headers.push('traceparent', traceparent);
  if (!admission) return headers;

  const { principal } = admission;
  headers.push(...identityHeaders(principal));
  if (upstream.settings.assertion) {
    headers.push('x-postern-assertion', await issueAssertion(keyRing, principal, upstream.origin));
  }
  return headers;
}

/** The caller's own headers, less its credential and whatever only the gateway may say. */
export function callerHeaders(
  req: Request,
  upstream: Upstream,
  except?: ReadonlySet<string>,
): string[] {
  return passedHeaders(req.headers, {
    upstream,
    except,
    fromTrustedProxy: isFromTrustedProxy(req),
  });
}

function forwardedHeaders(req: Request): string[] {
  const peer = req.socket.remoteAddress ?? 'unknown';
  // Express's getters would say the same of any other peer, but slowly.
  const [chain, protocol, host] = isFromTrustedProxy(req)
    ? [[...req.ips, peer].join(', '), req.protocol, req.host as string | undefined]
    : [peer, 'encrypted' in req.socket ? 'https' : 'http', req.headers.host];
  const headers = ['x-forwarded-for', chain, 'x-forwarded-proto', protocol];
  if (host !== undefined) headers.push('x-forwarded-host', host);
  return headers;
}

function isFromTrustedProxy({ app, socket }: Request): boolean {
  const settings = app.settings as { 'trust proxy fn': (address: unknown, hop: number) => boolean };
  return settings['trust proxy fn'](socket.remoteAddress, 0);
}
