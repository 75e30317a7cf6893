import { setImmediate as nextTurn } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import { chunks, orUnavailable, type Database } from './database.js';
import { keyOf } from './schema.js';
import type { SessionDraft } from './session-draft.js';
import type { Session } from './types.js';

const MAX_CACHED_SESSIONS = 10_000;
const MAX_CACHED_LENGTH = 16 * 1024 * 1024;

/** Reads committed sessions: those asked for in one turn of the event loop share a query. */
export class SessionReader {
  /** By key. Only the sole writer of a store can know that what it keeps is the latest. */
  readonly #cache: LRUCache<string, Session> | undefined;
  #next: { keys: Set<string>; found: Promise<Map<string, Session>> } | undefined;

  constructor(
    private readonly database: Database,
    isSoleWriter: boolean,
  ) {
    if (isSoleWriter) {
      this.#cache = new LRUCache({ max: MAX_CACHED_SESSIONS, maxSize: MAX_CACHED_LENGTH });
    }
  }

  read(id: string): Session | Promise<Session | undefined> {
    const key = keyOf(id);
    const cached = this.#cache?.get(key);
    if (cached) return cached;
    if (!this.#next) {
      const keys = new Set<string>();
      this.#next = { keys, found: orUnavailable(this.#fetch(keys)) };
    }
    this.#next.keys.add(key);
    return this.#next.found.then((sessions) => sessions.get(key));
  }

  committed(changed: readonly SessionDraft[] | undefined): void {
    if (!changed) return this.#cache?.clear();
    for (const draft of changed) {
      if (draft.replaced)
        this.#cache?.set(draft.key, draft.session, { size: draft.row?.body.length });
    }
  }

  async #fetch(keys: Set<string>): Promise<Map<string, Session>> {
    await nextTurn();
    // Whoever asks from now on must not be given the answer to a query sent before they asked.
    this.#next = undefined;
    const { db, rowsPerStatement } = this.database;
    const found = new Map<string, Session>();
    for (const chunk of chunks(keys, rowsPerStatement)) {
      const query = db.selectFrom('sessions').select(['id', 'body']).where('id', 'in', chunk);
      for (const { id, body } of await query.execute()) {
        const session = JSON.parse(body) as Session;
        found.set(id, session);
        // An entry that came meanwhile is from a commit, and at least as new.
        if (!this.#cache?.has(id)) this.#cache?.set(id, session, { size: body.length });
      }
    }
    return found;
  }
}
