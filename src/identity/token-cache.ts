import { LRUCache } from 'lru-cache';

const MAX_ENTRIES = 50_000;
const MAX_KEY_CHARACTERS = 16 * 1024 * 1024;

/** Remembers work done on a token. It is bounded, and never returns what has expired. */
export class TokenCache<T extends { readonly expiresAt: number }> {
  #entries: LRUCache<string, { entry: T; staleAt: number }> | undefined;

  get isEmpty(): boolean {
    return !this.#entries?.size;
  }

  get(key: string): T | undefined {
    const kept = this.#entries?.get(key);
    const isLive = kept && Date.now() < kept.entry.expiresAt && performance.now() < kept.staleAt;
    return isLive ? kept.entry : undefined;
  }

  delete(key: string): void {
    this.#entries?.delete(key);
  }

  set(key: string, entry: T): void {
    // An LRUCache allocates for all its entries at once, so one that is never used is never made.
    this.#entries ??= new LRUCache({ max: MAX_ENTRIES, maxSize: MAX_KEY_CHARACTERS });
    // Setting the clock back must not keep an entry for longer.
    const staleAt = performance.now() + entry.expiresAt - Date.now();
    this.#entries.set(key, { entry, staleAt }, { size: key.length });
  }
}
