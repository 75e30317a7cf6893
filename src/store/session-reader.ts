import { setImmediate as nextTurn } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import type { SessionDraft } from './commit/session-draft.js';
import { orUnavailable, type Database } from './database.js';
import { keyOf } from './schema.js';
import { statements } from './statements.js';
import type { Session } from './types.js';

const MAX_CACHED_SESSIONS = 10_000;
const MAX_CACHED_LENGTH = 16 * 1024 * 1024;

/** Reads committed sessions: those asked for in one turn of the event loop share a query. */
export class SessionReader {
  /** Only the sole writer of a store can know that what it keeps is the latest. */
  readonly #cache: LRUCache<string, Session> | undefined;
  readonly #wanted = new Map<string, Promise<Session | undefined>>();
  #bodies: Promise<Map<string, string>> | undefined;

  constructor(
    private readonly database: Database,
    isSoleWriter: boolean,
  ) {
    if (isSoleWriter) {
      this.#cache = new LRUCache({ max: MAX_CACHED_SESSIONS, maxSize: MAX_CACHED_LENGTH });
    }
  }

  read(id: string): Session | Promise<Session | undefined> {
    const cached = this.#cache?.get(id);
    if (cached) return cached;
    let wanted = this.#wanted.get(id);
    if (!wanted) this.#wanted.set(id, (wanted = orUnavailable(this.#load(id))));
    return wanted;
  }

  committed(changed: readonly SessionDraft[] | undefined): void {
    if (!changed) return this.#cache?.clear();
    for (const draft of changed) {
      if (draft.replaced)
        this.#cache?.set(draft.id, draft.session, { size: draft.row?.body.length });
    }
  }

  async #load(id: string): Promise<Session | undefined> {
    const body = (await (this.#bodies ??= this.#fetchWanted())).get(keyOf(id));
    if (body === undefined) return undefined;
    const session = JSON.parse(body) as Session;
    // An entry that came meanwhile is from a commit, and at least as new.
    if (!this.#cache?.has(id)) this.#cache?.set(id, session, { size: body.length });
    return session;
  }

  async #fetchWanted(): Promise<Map<string, string>> {
    await nextTurn();
    const keys = [...this.#wanted.keys()].map(keyOf);
    // Whoever asks from now on must not be given the answer to a query sent before they asked.
    this.#wanted.clear();
    this.#bodies = undefined;
    const rows = await this.database.run(this.database.db, statements.readSessions, keys);
    return new Map(rows.map(({ id, body }) => [id, body]));
  }
}
