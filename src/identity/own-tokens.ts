import type { SessionEpoch } from '../core/principal.js';
import type { KeyRing } from './key-ring.js';
import { invalidToken } from './refusals.js';
import { TokenCache } from './token-cache.js';
import { holdsOwnToken, readAgentToken, type AgentToken } from './tokens.js';
import type { Verifier } from './types.js';

export type IsLive = (session: SessionEpoch) => Promise<boolean>;

/** Owns every token that a gateway makes, and admits only agent tokens: no ticket, no assertion. */
export function ownTokens(keyRing: KeyRing, isLive: IsLive | undefined): Verifier {
  const known = new TokenCache<AgentToken>();

  async function verify(token: string): Promise<AgentToken> {
    let agent = known.get(token);
    if (!agent) known.set(token, (agent = await readAgentToken(keyRing, token)));
    if (!(await isLive?.(agent.session))) throw invalidToken('agent token: its session has ended');
    return agent;
  }

  return (token) => (holdsOwnToken(token) ? verify(token) : undefined);
}
