import type { Principal } from '../core/principal.js';

/** What a verifier vouches for. */
export interface Verified {
  readonly principal: Principal;
  /** Epoch ms, if the credential says. */
  readonly expiresAt?: number;
}

/** A credential that was accepted. */
export interface Admission extends Verified {
  /** Checks the credential again, and fails with the refusal that a new request would get. */
  recheck(): Promise<void>;
}

/** What a verifier may know of the request that a token came with. */
export interface Occasion {
  readonly requestId: string;
  readonly traceparent?: string | undefined;
  /** The route's own resource, in place of the general one. */
  readonly resourceId?: string | undefined;
}

/** No promise when nothing had to be waited for, which keeps the common request in one tick. */
export type Verdict = Verified | Promise<Verified>;

/** `undefined` means "not mine". A verifier that owns a token and will not pass it throws. */
export type Verifier = (token: string, occasion: Occasion) => Verdict | undefined;
