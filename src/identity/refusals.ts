import { Refusal } from '../core/errors.js';

// Every rejection reads the same to the caller. Why it happened is for the log.

export function invalidToken(reason: string): Refusal {
  return new Refusal('invalid_token', 'The credential was not accepted.', { reason });
}

export function authUnavailable(reason: string): Refusal {
  return new Refusal('auth_unavailable', 'The credential cannot be checked now. Try again.', {
    reason,
    retryAfterSecs: 5,
  });
}
