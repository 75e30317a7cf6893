import { principalKey, type Principal, type SessionEpoch } from '../core/principal.js';
import type { KeyRing } from './key-ring.js';
import { asAgent, type Proof } from './principals.js';
import { TokenCache } from './token-cache.js';
import { holdsOwnToken, readAgentToken, type AgentToken } from './tokens.js';
import { invalidToken, type RequestFacts, type TokenVerifier, type Verified } from './verifier.js';

export type IsLive = (session: SessionEpoch) => Promise<boolean>;

/** Asks the verifier that admitted `owner` again. Undefined if it no longer knows of the proof. */
export type Reverify = (
  proof: Proof,
  owner: Principal,
  request: RequestFacts,
) => Promise<Verified | undefined>;

/**
 * Owns every token that a gateway makes, and admits only agent tokens: no ticket, no assertion.
 * One stands while its session does, and the credential that made it.
 */
export function agentTokens(
  keyRing: KeyRing,
  isLive: IsLive | undefined,
  reverify: Reverify,
): TokenVerifier {
  const known = new TokenCache<AgentToken>();

  async function verify(token: string, request: RequestFacts): Promise<Verified> {
    let agent = known.get(token);
    if (!agent || !keyRing.holds(agent.openedWith)) {
      known.set(token, (agent = await readAgentToken(keyRing, token)));
    }
    const { owner, proof, session, expiresAt } = agent;
    if (!(await isLive?.(session))) throw invalidToken('agent token: its session has ended');

    const now = await reverify(proof, owner, request);
    if (!now || principalKey(now.principal) !== principalKey(owner)) {
      throw invalidToken("agent token: its owner's credential no longer stands");
    }
    const principal = asAgent(now.principal, session);
    return { principal, expiresAt, checkedAt: now.checkedAt, scopes: now.scopes };
  }

  return (token, request) => (holdsOwnToken(token) ? verify(token, request) : undefined);
}
