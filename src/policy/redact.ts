import { emails } from './redaction/emails.js';
import { redact } from './redaction/redact.js';
import { secrets } from './redaction/secrets.js';

/** The builtin `redact-email`. */
export function redactEmail(text: string): string {
  return redact(text, emails);
}

/** The builtin `redact-secrets`. */
export function redactSecrets(text: string): string {
  return redact(text, secrets);
}
