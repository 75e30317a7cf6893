import type { Request } from 'express';
import type { KeyRing } from '../src/identity/key-ring.js';
import { issueAssertion } from '../src/identity/tokens.js';
import { addIdentityHeaders, passedHeaders } from '../src/proxy/request-headers.js';
import type { Upstream } from '../src/proxy/upstreams.js';
import { contextOf } from './context.js';

/**
 * Adds what the gateway itself tells an upstream of a request to `headers`: name, value, name,
 * value. Gives a promise only if an assertion must be signed first.
 */
export function addGatewayHeaders(
  headers: string[],
  req: Request,
  upstream: Upstream,
  keyRing: KeyRing,
): Promise<unknown> | undefined {
  const { requestId, traceparent, admission } = contextOf(req);
  headers.push('x-request-id', requestId, ...upstream.headers);
  addForwardedHeaders(headers, req);
  if (traceparent !== undefined) headers.push('traceparent', traceparent);
  if (!admission) return undefined;

  addIdentityHeaders(headers, admission.principal);
  if (!upstream.settings.assertion) return undefined;
  return issueAssertion(keyRing, admission.principal, upstream.origin).then((assertion) =>
    headers.push('x-postern-assertion', assertion),
  );
}

/** Adds a header that has a value, unless the operator gave this upstream one of that name. */
export function addUnlessOwn(
  headers: string[],
  upstream: Upstream,
  name: string,
  value: string | undefined,
): void {
  if (value !== undefined && !(name in upstream.settings.headers)) headers.push(name, value);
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

function addForwardedHeaders(headers: string[], req: Request): void {
  const peer = req.socket.remoteAddress ?? 'unknown';
  // Express's getters would say the same of any other peer, but slowly.
  const [chain, protocol, host] = isFromTrustedProxy(req)
    ? [[...req.ips, peer].join(', '), req.protocol, req.host as string | undefined]
    : [peer, 'encrypted' in req.socket ? 'https' : 'http', req.headers.host];
  headers.push('x-forwarded-for', chain, 'x-forwarded-proto', protocol);
  if (host !== undefined) headers.push('x-forwarded-host', host);
}

function isFromTrustedProxy({ app, socket }: Request): boolean {
  const settings = app.settings as { 'trust proxy fn': (address: unknown, hop: number) => boolean };
  return settings['trust proxy fn'](socket.remoteAddress, 0);
}
