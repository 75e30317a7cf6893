import { randomUUID } from 'node:crypto';
import { EncryptJWT, jwtDecrypt, jwtVerify, SignJWT, type JWTPayload } from 'jose';
import { messageOf, Refusal } from '../core/errors.js';
import type { Principal, SessionEpoch } from '../core/principal.js';
import type { KeyRing } from './key-ring.js';
import { invalidToken } from './refusals.js';
import { TokenCache } from './token-cache.js';
import type { Verified } from './types.js';

const AGENT_TOKEN = { typ: 'postern-agent+jwt', alg: 'HS256' };
const TICKET = { typ: 'postern-ticket+jwt', alg: 'dir', enc: 'A256GCM' };
const ASSERTION = { typ: 'postern-assertion+jwt', alg: 'ES256' };

/** `typ` leads each header above, so all our tokens start alike: 15 bytes are 20 characters. */
const OWN_MARK = Buffer.from('{"typ":"postern').toString('base64url');

const ASSERTION_TTL_MS = 60_000;

export interface Ticket {
  readonly credential: string;
  readonly path: string;
}

type AgentClaims = Pick<Principal, 'verifier' | 'email' | 'roles'> & {
  readonly sub: string;
  readonly session: SessionEpoch;
};

export interface AgentToken extends Required<Verified> {
  readonly session: SessionEpoch;
}

/** True even of one that was pasted with quotes or a second "Bearer", and would be passed on. */
export function holdsOwnToken(credential: string): boolean {
  return credential.includes(OWN_MARK);
}

export async function issueAgentToken(
  keyRing: KeyRing,
  { id: sub, verifier, email, roles }: Principal,
  { id, epoch }: SessionEpoch,
  ttlMs: number,
): Promise<string> {
  const claims: AgentClaims = { sub, verifier, email, roles, session: { id, epoch } };
  return new SignJWT({ ...claims, jti: randomUUID(), exp: expiryIn(ttlMs) })
    .setProtectedHeader(AGENT_TOKEN)
    .sign((await keyRing.keys()).agentToken);
}

export async function readAgentToken(keyRing: KeyRing, token: string): Promise<AgentToken> {
  const { agentToken: key } = await keyRing.keys();
  const { sub, verifier, email, roles, session, expiresAt } = await liveClaims(
    'agent token',
    jwtVerify<AgentClaims>(token, key, { typ: AGENT_TOKEN.typ, algorithms: [AGENT_TOKEN.alg] }),
  );
  return {
    principal: { id: sub, verifier, email, roles, actor: 'agent', agentOf: session },
    session,
    expiresAt,
  };
}

/** Encrypted, for it holds the credential and travels in a URL. */
export async function issueTicket(
  keyRing: KeyRing,
  { credential, path }: Ticket,
  ttlMs: number,
): Promise<string> {
  return new EncryptJWT({ credential, path, exp: expiryIn(ttlMs) })
    .setProtectedHeader(TICKET)
    .encrypt((await keyRing.keys()).ticket);
}

export async function readTicket(keyRing: KeyRing, ticket: string): Promise<Ticket> {
  const { ticket: key } = await keyRing.keys();
  return liveClaims(
    'ticket',
    jwtDecrypt<Ticket>(ticket, key, { typ: TICKET.typ, keyManagementAlgorithms: [TICKET.alg] }),
  );
}

const recentAssertions = new TokenCache<{ assertion: Promise<string>; expiresAt: number }>();

/** A signature costs more than a proxied request, so one serves for the first half of its life. */
export async function issueAssertion(
  keyRing: KeyRing,
  { id: sub, verifier, email, roles, actor }: Principal,
  audience: string,
): Promise<string> {
  const { privateKey, publicJwk } = (await keyRing.keys()).assertion;
  const facts = JSON.stringify([publicJwk.kid, audience, sub, verifier, email, roles, actor]);
  const recent = recentAssertions.get(facts);
  if (recent) return recent.assertion;

  const assertion = new SignJWT({
    iss: 'postern',
    aud: audience,
    sub,
    verifier,
    email,
    roles,
    actor,
  })
    .setProtectedHeader({ ...ASSERTION, kid: publicJwk.kid })
    .setIssuedAt()
    .setExpirationTime(Math.floor(expiryIn(ASSERTION_TTL_MS)))
    .sign(privateKey);
  recentAssertions.set(facts, { assertion, expiresAt: Date.now() + ASSERTION_TTL_MS / 2 });
  return assertion;
}

function expiryIn(ttlMs: number): number {
  return (Date.now() + ttlMs) / 1000;
}

/** The claims that jose has checked. It counts whole seconds; here expiry is to the millisecond. */
export async function liveClaims<Claims extends JWTPayload>(
  kind: string,
  checking: Promise<{ payload: Claims }>,
): Promise<Claims & { expiresAt: number }> {
  const { payload } = await checking.catch((error: unknown) => {
    throw error instanceof Refusal ? error : invalidToken(`${kind}: ${messageOf(error)}`);
  });
  const expiresAt = Math.round((payload.exp ?? 0) * 1000);
  if (expiresAt <= Date.now()) throw invalidToken(`${kind}: expired`);
  return { ...payload, expiresAt };
}
