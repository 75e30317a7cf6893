import { decodeJwt, type JWTPayload } from 'jose';

export type Claims = Readonly<Record<string, unknown>>;

/** RFC 8725, 3.11: an issuer signs many kinds of JWT with one key, and few are for signing in. */
const signInType = /^(application\/)?(jwt|jose|jws|(at|id|id_token)\+jwt)$/i;

/** Where issuers that type every header alike say what a token is. */
const typeClaims = ['typ', 'type', 'token_use', 'token_type', 'tokenType', 'tokenName'];
const otherPurpose = /refresh|offline|logout|dpop|reset|verify|\baction/i;

export function isSignInType(typ: unknown): boolean {
  return typ === undefined || (typeof typ === 'string' && signInType.test(typ));
}

/** Why a token with these claims is no bearer credential, if it is not. */
export function whyNotBearer(claims: Claims): string | undefined {
  if (claims.cnf != null) return 'it is bound to a key by "cnf", and no proof is checked';
  if (isEventSet(claims.events)) return 'it tells of an event, such as a logout';
  if (claims.htm != null && claims.htu != null) return 'it is a DPoP proof';
  const telling = typeClaims.find((name) => {
    const value = claims[name];
    return typeof value === 'string' && otherPurpose.test(value);
  });
  return telling && `its "${telling}" is not that of an access or ID token`;
}

/** RFC 8417: its members are named by URIs. */
function isEventSet(events: unknown): boolean {
  return events != null && Object.keys(events).some((name) => name.includes(':'));
}

export function audiencesIn({ aud }: Claims): string[] {
  if (Array.isArray(aud)) return aud.filter((each) => typeof each === 'string');
  return typeof aud === 'string' ? [aud] : [];
}

/** Good only for choosing a verifier, or for trusting a token less. */
export function unverifiedClaims(token: string): JWTPayload {
  // Most other tokens have no dot, and are spared the cost of an exception.
  if (!token.includes('.')) return {};
  try {
    // Two X-API-Key headers arrive joined. That is still an issuer's token, and is not passed on.
    return decodeJwt(token.split('.', 3).join('.'));
  } catch {
    return {};
  }
}
