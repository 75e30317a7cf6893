import { createHash, hash } from 'node:crypto';
import { piecesOf, type Steps } from './steps.js';

const HASHED_AT_ONCE = 256 * 1024;

export function digest(text: string): string {
  return hash('sha256', text, 'base64url');
}

/** The digest of the two joined, where `text` may be megabytes. */
export function* digestInSteps(prefix: string, text: string): Steps<string> {
  if (text.length <= HASHED_AT_ONCE) return digest(prefix + text);
  const hashing = createHash('sha256').update(prefix);
  for (const piece of piecesOf(text, HASHED_AT_ONCE)) {
    yield;
    hashing.update(piece);
  }
  return hashing.digest('base64url');
}

/** The longer spelling, which `sha256sum` prints: for keys in the config and for the store. */
export function hexDigest(text: string): string {
  return hash('sha256', text);
}
