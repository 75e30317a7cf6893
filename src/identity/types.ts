import type { Principal } from '../core/principal.js';

/** A credential that was accepted. */
export interface Admission {
  readonly principal: Principal;
  /** Epoch ms, if the credential says. */
  readonly expiresAt?: number;
  /** Checks the credential again, and fails with the refusal that a new request would get. */
  recheck(): Promise<void>;
}
