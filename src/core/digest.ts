import { hash } from 'node:crypto';

export function digest(text: string): string {
  return hash('sha256', text, 'base64url');
}

/** The longer spelling, which `sha256sum` prints: for keys in the config and for the store. */
export function hexDigest(text: string): string {
  return hash('sha256', text);
}
