import type { Principal } from '../core/principal.js';

export type PrincipalMaker = (facts: Omit<Principal, 'actor' | 'agentOf'>) => Principal;

/** Ids and roles are compared exactly: `Human:ada` and ` human:ada` are agents. */
export function principalMaker(humanRoles: readonly string[]): PrincipalMaker {
  const human = new Set(humanRoles);
  return ({ id, verifier, email, roles }) => {
    const isHuman = id.startsWith('human:') || roles.some((role) => human.has(role));
    return { id, verifier, email, roles, actor: isHuman ? 'human' : 'agent' };
  };
}
