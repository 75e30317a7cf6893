import { decodeProtectedHeader, errors } from 'jose';
import type { JwtSettings } from '../config/identity.js';
import { withoutTrailingSlash } from '../core/url.js';
import { isSignInType, unverifiedClaims, whyNotBearer } from './claims.js';
import type { IssuerKeys, KeySet, KeysOf } from './issuer-keys.js';
import { holderOf } from './mapping.js';
import { reachOf, requireAudience, type OAuthToken } from './oauth.js';
import type { JwtProof, PrincipalMaker } from './principals.js';
import { checkSigned, spellingsOf } from './signatures.js';
import { TokenCache } from './token-cache.js';
import { liveClaims } from './tokens.js';
import { invalidToken, type TokenVerifier } from './verifier.js';

interface Issuer extends JwtSettings {
  readonly keys: IssuerKeys;
}

interface KnownToken extends OAuthToken {
  readonly expiresAt: number;
  readonly issuer: Issuer;
  readonly checkedWith: KeySet;
}

export interface JwtIssuers {
  /** Owns every JWT that names a configured issuer, however it is signed. */
  readonly verify: TokenVerifier;
  /** Whether the issuer is still configured, and still publishes the key. */
  stands(proof: JwtProof): Promise<boolean>;
}

export function jwtIssuers(
  settings: readonly JwtSettings[],
  principalOf: PrincipalMaker,
  keysOf: KeysOf,
): JwtIssuers {
  const issuers = settings.map((issuer) => ({ ...issuer, keys: keysOf(issuer) }));
  const known = new TokenCache<KnownToken>();

  async function verify(token: string, issuer: Issuer, asOf?: number): Promise<KnownToken> {
    const expected = {
      issuer: spellingsOf(issuer.issuer),
      requiredClaims: ['exp'],
      currentDate: new Date(asOf ?? Date.now()),
    };
    const checking = checkSigned(token, issuer.keys, expected);
    const claims = await liveClaims('JWT', checking, asOf);
    const { typ, alg = '', kid } = decodeProtectedHeader(token);
    if (!isSignInType(typ)) throw invalidToken('JWT: "typ" is not that of an access or ID token');
    const why = whyNotBearer(claims);
    if (why) throw invalidToken(`JWT: ${why}`);

    const reach = reachOf(claims, issuer);
    const principal = principalOf(
      { verifier: `jwt:${issuer.issuer}`, ...holderOf(claims, issuer) },
      { kind: 'jwt', issuer: issuer.issuer, signedWith: { alg, kid }, scopes: reach.scopes },
    );
    const { keys: checkedWith } = await checking;
    const verified = { principal, expiresAt: claims.expiresAt, issuer, checkedWith, ...reach };
    known.set(token, verified);
    return verified;
  }

  return {
    verify(token, request) {
      const cached = known.get(token);
      if (cached && cached.checkedWith === cached.issuer.keys.ready()) {
        return requireAudience(cached, request);
      }
      const issuer = issuerOf(token, issuers);
      return (
        issuer &&
        verify(token, issuer, request.asOf).then((found) => requireAudience(found, request))
      );
    },
    async stands({ issuer, signedWith }) {
      const keys = issuers.find((each) => each.issuer === issuer)?.keys;
      if (!keys) return false;
      const isIn = (set: KeySet) =>
        set(signedWith).then(
          () => true,
          (error: unknown) => error instanceof errors.JWKSMultipleMatchingKeys,
        );
      // Another replica may have seen a new key first.
      return (
        (await isIn(keys.ready() ?? (await keys.fetched()))) || isIn(await keys.afterRotation())
      );
    },
  };
}

function issuerOf(token: string, issuers: readonly Issuer[]): Issuer | undefined {
  const { iss } = unverifiedClaims(token);
  if (typeof iss !== 'string') return undefined;
  return (
    issuers.find(({ issuer }) => spellingsOf(issuer).includes(iss)) ??
    // An `iss` that is off by a slash is rejected here, with a reason, and is not passed on.
    issuers.find(({ issuer }) => withoutTrailingSlash(issuer) === withoutTrailingSlash(iss))
  );
}
