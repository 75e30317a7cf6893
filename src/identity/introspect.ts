import type { Dispatcher } from 'undici';
import type { IntrospectSettings } from '../config/identity.js';
import { messageOf } from '../core/errors.js';
import { jsonObjectIn } from '../core/json.js';
import { ask, isSuccess } from '../http/outbound.js';
import { unverifiedClaims, whyNotBearer, type Claims } from './claims.js';
import { holderOf } from './mapping.js';
import { basicAuthorization, reachOf, requireAudience, type OAuthToken } from './oauth.js';
import type { PrincipalMaker } from './principals.js';
import { remoteVerifier, type RemoteMetrics } from './remote.js';
import {
  authUnavailable,
  invalidToken,
  type RequestFacts,
  type TokenVerifier,
} from './verifier.js';

const name = 'the introspection endpoint';
const MAX_ANSWER_BYTES = 1024 * 1024;
const MAX_ANSWER_DEPTH = 64;

/** RFC 7662. */
export function introspection(
  settings: IntrospectSettings,
  principalOf: PrincipalMaker,
  dispatcher: Dispatcher,
  metrics: RemoteMetrics | undefined,
): TokenVerifier {
  const url = new URL(settings.url);
  const authorization = basicAuthorization(settings.client_id, settings.client_secret);

  async function claimsOf(token: string, request: RequestFacts, timeoutMs: number) {
    const { status, body } = await ask(dispatcher, {
      url,
      method: 'POST',
      headers: {
        authorization,
        'content-type': 'application/x-www-form-urlencoded',
        accept: 'application/json',
        'x-request-id': request.requestId,
        traceparent: request.traceparent,
      },
      body: String(new URLSearchParams({ token, token_type_hint: 'access_token' })),
      timeoutMs,
      maxBytes: MAX_ANSWER_BYTES,
      repeatable: true,
    }).catch((error: unknown) => {
      throw authUnavailable(`${name} failed: ${messageOf(error)}`);
    });
    // Here a 401 is about the gateway's own secret, and says nothing of the caller's token.
    if (!isSuccess(status)) throw authUnavailable(`${name} answered ${status}`);
    const claims = jsonObjectIn(body, MAX_ANSWER_DEPTH);
    if (claims?.active === true) return claims;
    if (claims?.active === false) throw invalidToken(`${name} says that it is not active`);
    throw authUnavailable(`${name} answered without a boolean "active"`);
  }

  async function check(token: string, request: RequestFacts, ms: number): Promise<OAuthToken> {
    const claims = await claimsOf(token, request, ms);
    const why = whyNotBearer(claims) ?? whyNotBearer(unverifiedClaims(token));
    if (why) throw invalidToken(`${name} knows the token, but ${why}`);
    const facts = { verifier: 'introspect', ...holderOf(claims, settings) };
    return {
      principal: principalOf(facts, { kind: 'service', token }),
      expiresAt: expiryOf(claims),
      ...reachOf(claims, settings),
    };
  }

  const verify = remoteVerifier({ name, ask: check }, settings, metrics);
  return (token, request) => {
    const found = verify(token, request);
    return 'then' in found
      ? found.then((it) => requireAudience(it, request))
      : requireAudience(found, request);
  };
}

function expiryOf({ exp }: Claims): number | undefined {
  if (exp == null) return undefined;
  if (typeof exp === 'number' && exp * 1000 > Date.now()) return exp * 1000;
  throw invalidToken('the claim "exp" is not a time to come');
}
