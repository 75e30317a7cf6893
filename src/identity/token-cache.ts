import { LRUCache } from 'lru-cache';

const MAX_ENTRIES = 50_000;
const MAX_KEY_CHARACTERS = 16 * 1024 * 1024;

/** Remembers work done on a token. It is bounded, and never returns what has expired. */
export class TokenCache<T extends { readonly expiresAt: number }> {
  #entries: LRUCache<string, T> | undefined;

  get(key: string): T | undefined {
    const entry = this.#entries?.get(key);
    return entry && Date.now() < entry.expiresAt ? entry : undefined;
  }

  set(key: string, entry: T): void {
    // An LRUCache allocates for all its entries at once, so one that is never used is never made.
    this.#entries ??= new LRUCache({ max: MAX_ENTRIES, maxSize: MAX_KEY_CHARACTERS });
    this.#entries.set(key, entry, { size: key.length });
  }
}
