import type { Dispatcher } from 'undici';
import type { IdentitySettings } from '../config/settings.js';
import { audiencesIn, unverifiedClaims, whyNotBearer } from './claims.js';
import { mapRoles } from './mapping.js';
import type { PrincipalMaker } from './principals.js';
import { remoteVerifier, type RemoteMetrics } from './remote.js';
import { validateClient } from './validate-contract.js';
import {
  authUnavailable,
  invalidToken,
  type RequestFacts,
  type TokenVerifier,
  type Verified,
} from './verifier.js';

const name = 'the validate service';

export function validateService(
  settings: NonNullable<IdentitySettings['validate']>,
  principalOf: PrincipalMaker,
  dispatcher: Dispatcher,
  metrics: RemoteMetrics | undefined,
): TokenVerifier {
  const validate = validateClient(settings, dispatcher);
  const hasMap = Object.keys(settings.role_map).length > 0;

  async function ask(token: string, request: RequestFacts, timeoutMs: number): Promise<Verified> {
    const { resourceId } = request;
    const required_role = settings.required_role ?? null;
    const resource_id = resourceId ?? settings.resource_id ?? null;
    const reply = await validate({ token, required_role, resource_id }, timeoutMs, request);
    if (reply.outcome !== 'admitted') {
      throw (reply.outcome === 'rejected' ? invalidToken : authUnavailable)(`${name} ${reply.why}`);
    }
    // The service sees neither the request's proof of possession nor which route is called.
    const claims = unverifiedClaims(token);
    const { cnf, aud } = reply.answer;
    const why = whyNotBearer(claims) ?? whyNotBearer({ cnf });
    if (why) throw invalidToken(`${name} admits the token, but ${why}`);

    const { id, email, roles: given } = reply.user;
    const roles = hasMap ? mapRoles(given, settings.role_map) : given;
    const facts = { id, email, roles, verifier: 'validate' };
    return {
      principal: principalOf(facts, { kind: 'service', token, resourceId }),
      audiences: [...audiencesIn(claims), ...audiencesIn({ aud })],
    };
  }

  return remoteVerifier({ name, ask }, settings, metrics);
}
