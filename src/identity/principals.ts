import type { Actor, Principal, SessionEpoch } from '../core/principal.js';

/** What a principal was admitted on: enough for its verifier to say later whether that still holds. */
export type Proof = KeyProof | JwtProof | ServiceProof | LoginProof;

export interface KeyProof {
  /** In the settings, or in the store. */
  readonly kind: 'key' | 'stored key';
  readonly sha256: string;
}

/** Not the JWT itself, which may be large, and whose expiry revokes nothing. */
export interface JwtProof {
  readonly kind: 'jwt';
  readonly issuer: string;
  readonly signedWith: { readonly alg: string; readonly kid?: string };
  readonly scopes: readonly string[];
}

export interface ServiceProof {
  readonly kind: 'service';
  readonly token: string;
  readonly resourceId?: string | undefined;
}

export interface LoginProof {
  readonly kind: 'login';
  readonly cookie: string;
}

interface Facts extends Pick<Principal, 'id' | 'verifier' | 'email' | 'roles'> {
  /** Then it is an agent, whatever its id and roles. */
  readonly isMachine?: boolean;
}

export type PrincipalMaker = (facts: Facts, proof: Proof) => Principal;

/** Its proof is private, since principals are shown to tools, consults and logs. */
class Admitted implements Principal {
  readonly id: string;
  readonly verifier: string;
  readonly email: string | null;
  readonly roles: readonly string[];
  readonly actor: Actor;
  readonly #proof: Proof | undefined;

  constructor(facts: Facts, actor: Actor, proof: Proof | undefined) {
    this.id = facts.id;
    this.verifier = facts.verifier;
    this.email = facts.email;
    this.roles = facts.roles;
    this.actor = actor;
    this.#proof = proof;
  }

  static proofOf(principal: Principal): Proof | undefined {
    return #proof in principal ? principal.#proof : undefined;
  }
}

/** Ids and roles are compared exactly: `Human:ada` and ` human:ada` are agents. */
export function principalMaker(humanRoles: readonly string[]): PrincipalMaker {
  const human = new Set(humanRoles);
  return (facts, proof) => {
    const looksHuman = facts.id.startsWith('human:') || facts.roles.some((role) => human.has(role));
    const isHuman = proof.kind === 'login' || (looksHuman && !facts.isMachine);
    return new Admitted(facts, isHuman ? 'human' : 'agent', proof);
  };
}

/** The same caller, by a credential that any proxied page can have the browser send. */
export function asAmbient(principal: Principal): Principal {
  const copy = new Admitted(principal, principal.actor, proofOf(principal));
  return Object.assign(copy, principal, { isAmbient: true } as const);
}

/** What acts for `owner`, in one session if that is given. */
export function asAgent(owner: Principal, agentOf?: SessionEpoch): Principal {
  const { isAmbient } = owner;
  const agent = new Admitted(owner, 'agent', undefined);
  return Object.assign(agent, isAmbient && { isAmbient }, agentOf && { agentOf });
}

/** None for the holder of an agent token, or of a token for an MCP mount. */
export function proofOf(principal: Principal): Proof | undefined {
  return Admitted.proofOf(principal);
}
