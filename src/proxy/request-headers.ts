import type { IncomingHttpHeaders } from 'node:http';
import type { Request } from 'express';
import { LRUCache } from 'lru-cache';
import { hexDigest } from '../core/digest.js';
import type { Principal } from '../core/principal.js';
import { contextOf } from '../http/context.js';
import { credentialsOf } from '../http/credentials.js';
import { hopByHopTest } from '../http/headers.js';
import { methodOverrideHeaders } from '../http/method-override.js';
import { withoutCredentials } from '../http/repeated-credentials.js';
import type { KeyRing } from '../identity/key-ring.js';
import { issueAssertion, type Asserted } from '../identity/tokens.js';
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

interface NameReading {
  /** CGI and its heirs read `x_postern_user` and `x.postern.user` as `x-postern-user`. */
  readonly read: string;
  /** Whose header of this name may pass. */
  readonly from: 'anybody' | 'proxies' | 'nobody';
}

function readName(name: string): NameReading {
  const read = name.replace(/[^a-z\d]/g, '-');
  const isForwarding = forwarding.test(read);
  const isDisguised = read !== name && (isForwarding || methodOverrideHeaders.includes(read));
  const isBarred = isDisguised || neverPassed.has(read) || read.startsWith('x-postern-');
  return { read, from: isBarred ? 'nobody' : isForwarding ? 'proxies' : 'anybody' };
}

const readings = new LRUCache<string, NameReading>({ max: 256, memoMethod: readName });

interface Passing {
  readonly upstream: Upstream;
  readonly fromTrustedProxy: boolean;
  readonly credentials: readonly string[];
  /** Headers that the sender of the request sets itself. */
  readonly except?: ReadonlySet<string> | undefined;
}

/** The caller's headers that an upstream may see, as name, value, name, value. */
function passedHeaders(headers: IncomingHttpHeaders, passing: Passing): string[] {
  const { upstream, fromTrustedProxy, credentials, except } = passing;
  const isHopByHop = hopByHopTest(headers.connection);
  const passed = [];
  for (const name in headers) {
    const value = headers[name];
    if (value === undefined) continue;
    const { read, from } = readings.memo(name);
    const dropped =
      from === 'nobody' ||
      (from === 'proxies' && !fromTrustedProxy) ||
      isHopByHop(read) ||
      except?.has(read) === true ||
      Object.hasOwn(upstream.settings.headers, read) ||
      Object.hasOwn(upstream.settings.headers, name) ||
      (name === 'referer' && value.includes('postern_ticket'));
    const kept = dropped ? undefined : withoutCredentials(name, String(value), credentials);
    if (kept !== undefined) passed.push(name, kept);
  }
  return passed;
}

/** Roles that do not fit are left out whole, and counted: part of them would be a wrong answer. */
function addIdentityHeaders(headers: string[], principal: Principal, upstream: Upstream): void {
  const { id, verifier, email, roles, actor } = principal;
  headers.push('x-postern-user', encode(id), 'x-postern-verifier', encode(verifier));
  if (email !== null) headers.push('x-postern-email', encode(email));
  const list = roleList(roles, upstream);
  if (list === undefined) headers.push('x-postern-roles-omitted', String(roles.length));
  else headers.push('x-postern-roles', list);
  headers.push('x-postern-actor', actor);
}

/** A long list of roles is sent once, in its header. The assertion then vouches for that. */
function assertedOf(principal: Principal, upstream: Upstream): Asserted {
  const { id: sub, verifier, email, roles, actor } = principal;
  const subject = { sub, verifier, email, actor };
  const list = roleList(roles, upstream);
  if (list === undefined) return { ...subject, roles_omitted: roles.length };
  const isShort = Buffer.byteLength(JSON.stringify(roles)) <= upstream.settings.roles_bytes / 2;
  return isShort ? { ...subject, roles } : { ...subject, roles_sha256: hexDigest(list) };
}

function roleList(roles: readonly string[], { settings }: Upstream): string | undefined {
  const list = roles.map(encodeRole).join(',');
  return list.length <= settings.roles_bytes ? list : undefined;
}

const encodeRole = (role: string) =>
  role.includes(',') ? encode(role).replaceAll(',', '%2C') : encode(role);
const plainValue = /^[!-$&-~]*$/;

/** `%` itself and outer spaces too, or two ids could arrive as one. */
function encode(text: string): string {
  if (plainValue.test(text)) return text;
  return text.replace(/[^\x20-\x7e]+|%|^ | $/g, (run) =>
    Buffer.from(run).toString('hex').toUpperCase().replace(/../g, '%$&'),
  );
}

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
  addForwardedHeaders(headers, req, upstream);
  if (traceparent !== undefined) headers.push('traceparent', traceparent);
  if (!admission) return undefined;

  addIdentityHeaders(headers, admission.principal, upstream);
  if (!upstream.settings.assertion) return undefined;
  const asserted = assertedOf(admission.principal, upstream);
  return issueAssertion(keyRing, asserted, upstream.origin).then((assertion) =>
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
    credentials: credentialsOf(req),
    fromTrustedProxy: isFromTrustedProxy(req),
  });
}

function addForwardedHeaders(headers: string[], req: Request, upstream: Upstream): void {
  const peer = req.socket.remoteAddress ?? 'unknown';
  // Express's getters would say the same of any other peer, but slowly.
  const [chain, protocol, host] = isFromTrustedProxy(req)
    ? [[...req.ips, peer].join(', '), req.protocol, req.host as string | undefined]
    : [peer, 'encrypted' in req.socket ? 'https' : 'http', req.headers.host];
  headers.push('x-forwarded-for', chain, 'x-forwarded-proto', protocol);
  if (host !== undefined) headers.push('x-forwarded-host', host);
  if (upstream.settings.keep_host) addUnlessOwn(headers, upstream, 'host', host);
}

function isFromTrustedProxy({ app, socket }: Request): boolean {
  const settings = app.settings as { 'trust proxy fn': (address: unknown, hop: number) => boolean };
  return settings['trust proxy fn'](socket.remoteAddress, 0);
}
