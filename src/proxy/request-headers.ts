import type { IncomingHttpHeaders } from 'node:http';
import type { Principal } from '../core/principal.js';
import { hopByHopTest } from './hop-by-hop.js';
import { methodOverrideHeaders } from './method-override.js';
import type { Upstream } from './upstreams.js';

/** Credentials, what the gateway says itself, and what would move a request to another route. */
const neverPassed = new Set([
  'authorization',
  'x-api-key',
  'host',
  'expect',
  'x-request-id',
  'traceparent',
  'x-forwarded-for',
  'x-forwarded-host',
  'x-forwarded-proto',
  'x-original-url',
  'x-rewrite-url',
  // CGI would turn it into HTTP_PROXY.
  'proxy',
]);

/** What a proxy says of its client. */
const forwarding = /^(x-forwarded-|(forwarded|x-real-ip|x-client-ip|true-client-ip)$)/;

export interface Passing {
  readonly upstream: Upstream;
  readonly fromTrustedProxy: boolean;
  /** Headers that the sender of the request sets itself. */
  readonly except?: ReadonlySet<string> | undefined;
}

/** The caller's headers that an upstream may see, as name, value, name, value. */
export function passedHeaders(headers: IncomingHttpHeaders, passing: Passing): string[] {
  const { upstream, fromTrustedProxy, except } = passing;
  const isHopByHop = hopByHopTest(headers.connection);
  const passed = [];
  for (const name in headers) {
    // CGI and its heirs read `x_postern_user` and `x.postern.user` as `x-postern-user`.
    const read = /[^a-z\d-]/.test(name) ? name.replace(/[^a-z\d]/g, '-') : name;
    const value = headers[name] ?? '';
    const dropped =
      neverPassed.has(read) ||
      read.startsWith('x-postern-') ||
      isHopByHop(read) ||
      except?.has(read) === true ||
      Object.hasOwn(upstream.settings.headers, read) ||
      Object.hasOwn(upstream.settings.headers, name) ||
      (forwarding.test(read) && !(fromTrustedProxy && read === name)) ||
      (read !== name && methodOverrideHeaders.includes(read)) ||
      (name === 'referer' && value.includes('postern_ticket'));
    if (!dropped) passed.push(name, String(value));
  }
  return passed;
}

export function addIdentityHeaders(headers: string[], principal: Principal): void {
  const { id, verifier, email, roles, actor } = principal;
  headers.push('x-postern-user', encode(id), 'x-postern-verifier', encode(verifier));
  if (email !== null) headers.push('x-postern-email', encode(email));
  headers.push('x-postern-roles', roles.map(encodeRole).join(','), 'x-postern-actor', actor);
}

const encodeRole = (role: string) => encode(role).replaceAll(',', '%2C');
const plainValue = /^[!-$&-~]*$/;

/** `%` itself and outer spaces too, or two ids could arrive as one. */
function encode(text: string): string {
  if (plainValue.test(text)) return text;
  return text.replace(/[^\x20-\x7e]+|%|^ | $/g, (run) =>
    Buffer.from(run).toString('hex').toUpperCase().replace(/../g, '%$&'),
  );
}
