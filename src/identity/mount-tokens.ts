import type { McpSettings } from '../config/settings.js';
import { Refusal } from '../core/errors.js';
import { withoutTrailingSlash } from '../core/url.js';
import type { Endpoint } from '../routes/route.js';
import { asAgent } from './principals.js';
import { invalidToken, type Verified } from './verifier.js';

export type MountAudience = Pick<McpSettings, 'path' | 'audience'>;

type Needs = Pick<Endpoint, 'resource' | 'audiences' | 'scopes'>;

/** `called` is the endpoint that is called, if it is not proxied. */
export type Confine = (verified: Verified, called: Needs | undefined) => Verified;

/**
 * A token whose audience is an MCP mount was handed to an MCP client. Whoever signed in, it is an
 * agent's, and good on that mount alone.
 */
export function confineToMounts(mounts: readonly MountAudience[]): Confine {
  const longestFirst = mounts.map(({ path }) => plain(path)).sort((a, b) => b.length - a.length);

  function mountsNamedBy(audience: string): string[] {
    const owners = mounts.filter((mount) => mount.audience?.includes(audience));
    if (owners.length > 0 || !audience.includes('/')) return owners.map(({ path }) => plain(path));
    // By path alone: a gateway goes by many host names, and may sit beneath a prefix.
    const path = plain(audience.replace(/^[^/]*\/\/[^/]*|[?#].*/gs, ''));
    return longestFirst.filter((each) => (each ? path.endsWith(each) : !path)).slice(0, 1);
  }

  return (verified, called) => {
    if (mounts.length === 0) return verified;
    const named = verified.audiences?.flatMap(mountsNamedBy) ?? [];
    const mount = called?.resource;
    if (named.length > 0 && (mount === undefined || !named.includes(plain(mount)))) {
      throw invalidToken('its audience is an MCP mount, and it is good there alone');
    }
    // Scopes limit what OAuth delegates. Other credentials have none, and are held by roles.
    if (called?.scopes && verified.scopes) requireScopes(verified.scopes, called);
    if (named.length === 0) return verified;
    return { ...verified, principal: asAgent(verified.principal) };
  };
}

function requireScopes(held: readonly string[], { scopes = [], audiences = [] }: Needs): void {
  // Entra is asked for `api://files/read`, and writes `read`.
  const spellings = held.flatMap((scope) => [scope, ...audiences.map((it) => `${it}/${scope}`)]);
  const missing = scopes.filter((scope) => !spellings.includes(scope));
  if (missing.length === 0) return;
  throw new Refusal('insufficient_scope', `The token lacks the scopes: ${missing.join(', ')}.`);
}

function plain(path: string): string {
  return withoutTrailingSlash(path).toLowerCase();
}
