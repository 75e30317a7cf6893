import type { Request, RequestHandler, Response } from 'express';
import { Refusal } from '../src/core/errors.js';
import { principalKey, type Principal } from '../src/core/principal.js';
import { beforeQuery } from '../src/core/url.js';
import type { Identity } from '../src/identity/index.js';
import { invalidToken } from '../src/identity/refusals.js';
import type { Occasion, Verified } from '../src/identity/types.js';
import { overrideOf } from '../src/proxy/method-override.js';
import type { Route } from '../src/proxy/routes.js';
import { contextOf } from './context.js';
import { credentialOf, takeTicket } from './credentials.js';
import { resourceChallenge } from './resource-metadata.js';
import { requireAccess } from './roles.js';

export interface FenceOptions {
  readonly identity: Identity;
  /** The identity in force now. Rechecks use it, so that a reload reaches open streams. */
  readonly latest?: () => Identity;
  /** Where clients reach the gateway. By default, the request's own origin. */
  readonly publicUrl?: string | undefined;
}

/** Admits a verified caller as `context.admission`, and refuses every other. */
export function fence({
  identity,
  latest = () => identity,
  publicUrl,
}: FenceOptions): RequestHandler {
  function admit(req: Request, credential: string): Promise<void> | undefined {
    const context = contextOf(req);
    const { requestId, traceparent, route: match } = context;
    const occasion: Occasion = { requestId, traceparent, resourceId: match?.resourceId };

    const enter = ({ principal, expiresAt }: Verified) => {
      const recheck = async () => {
        const now = await latest().verify(credential, occasion);
        requireSameStanding(principal, now.principal, match?.route);
      };
      context.admission = { principal, expiresAt, recheck };
    };
    const verdict = identity.verify(credential, occasion);
    if ('then' in verdict) return verdict.then(enter);
    enter(verdict);
    return undefined;
  }

  /** Throws, or returns a promise only if there is something to wait for. */
  function check(req: Request): Promise<void> | undefined {
    const ticket = takeTicket(req);
    if (contextOf(req).route?.route.public) return undefined;
    if (!identity.configured) {
      throw new Refusal('auth_unconfigured', 'The gateway has no way to verify callers yet.');
    }
    const credential = credentialOf(req);
    if (credential !== undefined) return admit(req, credential);
    if (ticket) return redeem(identity, ticket, req).then((behind) => admit(req, behind));
    throw new Refusal('missing_credentials', 'Send "Authorization: Bearer TOKEN" or "X-API-Key".');
  }

  function challenge(req: Request, res: Response, error: unknown): unknown {
    const target = contextOf(req).route?.route.target;
    const isUnauthorized = error instanceof Refusal && error.status === 401;
    if (isUnauthorized && target?.kind === 'mcp' && identity.hasIssuers) {
      res.setHeader('www-authenticate', resourceChallenge(req, publicUrl, target.path, error));
    }
    return error;
  }

  return function fence(req, res, next) {
    let checking;
    try {
      checking = check(req);
    } catch (error) {
      next(challenge(req, res, error));
      return;
    }
    if (checking) checking.then(next, (error: unknown) => next(challenge(req, res, error)));
    else next();
  };
}

/** The credential behind a ticket. A URL may leak, so a ticket reads one path and runs no tool. */
async function redeem(identity: Identity, ticket: string, req: Request): Promise<string> {
  if (req.method !== 'GET' || (overrideOf(req) ?? 'GET') !== 'GET') {
    throw invalidToken('ticket: the method is not GET');
  }
  const kind = contextOf(req).route?.route.target.kind;
  if (kind === 'tool' || kind === 'mcp') throw invalidToken('ticket: the route is guarded');

  const { credential, path } = await identity.readTicket(ticket);
  const requested = beforeQuery(req.originalUrl);
  const asBrowsersSendIt = new URL(`http://gateway/${path.slice(1)}`).pathname;
  if (requested !== beforeQuery(path) && requested !== asBrowsersSendIt) {
    throw invalidToken('ticket: it is for another path');
  }
  return credential;
}

/** What was opened under one standing does not go on under a lesser one. */
function requireSameStanding(before: Principal, now: Principal, route: Route | undefined): void {
  if (principalKey(now) !== principalKey(before)) {
    throw invalidToken('the credential now names another principal');
  }
  if (route) requireAccess(route, now);
  // What the API shows depends on roles that its routes do not list.
  const lostRole =
    route?.target.kind === 'api' && before.roles.some((role) => !now.roles.includes(role));
  if (lostRole || (before.actor === 'human' && now.actor !== 'human')) {
    throw new Refusal('forbidden', 'The caller has lost a role since this request began.');
  }
}
