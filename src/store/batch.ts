import { chunks, type Database } from './database.js';
import { idsOfLease, leaseKey, type Db } from './schema.js';
import { SessionDraft } from './session-draft.js';

/** Something to do to one session, and what must be read for it first. */
export interface Job<T = unknown> {
  readonly sessionId: string;
  readonly leaseId?: string;
  readonly messageRange?: { readonly from: number; readonly to: number };
  run(draft: SessionDraft): T;
}

/** Many jobs in one transaction, in a few statements however many there are. */
export class Batch {
  readonly #drafts = new Map<string, SessionDraft>();

  constructor(
    private readonly database: Database,
    private readonly tx: Db,
  ) {}

  get changed(): SessionDraft[] {
    return [...this.#drafts.values()].filter((draft) => draft.changed);
  }

  draft(sessionId: string): SessionDraft {
    let draft = this.#drafts.get(sessionId);
    if (!draft) this.#drafts.set(sessionId, (draft = new SessionDraft(sessionId)));
    return draft;
  }

  async load(jobs: readonly Job[]): Promise<void> {
    const { tx } = this;
    const leaseKeys: string[] = [];
    for (const { sessionId, leaseId } of jobs) {
      this.draft(sessionId);
      if (leaseId !== undefined) leaseKeys.push(leaseKey(sessionId, leaseId));
    }

    const drafts = new Map([...this.#drafts.values()].map((draft) => [draft.key, draft]));
    for (const keys of this.#chunks(drafts.keys())) {
      const rows = await tx.selectFrom('sessions').selectAll().where('id', 'in', keys).execute();
      for (const row of rows) {
        const draft = drafts.get(row.id);
        if (draft) draft.row = { ...row };
      }
    }

    for (const keys of this.#chunks(leaseKeys)) {
      const rows = await tx.selectFrom('leases').selectAll().where('key', 'in', keys).execute();
      for (const row of rows) {
        this.draft(idsOfLease(row.key).sessionId).storedLeases.set(row.key, row);
      }
    }

    for (const { sessionId, messageRange } of jobs) {
      if (!messageRange) continue;
      const draft = this.draft(sessionId);
      if (messageRange.from >= (draft.row?.message_count ?? 0)) continue;
      const rows = await tx
        .selectFrom('messages')
        .select(['seq', 'digest'])
        .where('session_id', '=', draft.key)
        .where('seq', '>=', messageRange.from)
        .where('seq', '<', messageRange.to)
        .execute();
      for (const { seq, digest } of rows) draft.messageDigests.set(seq, digest);
    }
  }

  async save(): Promise<void> {
    const { changed, tx } = this;
    await this.#saveSessions(changed);
    for (const rows of this.#chunks(changed.flatMap((draft) => draft.records))) {
      await tx.insertInto('records').values(rows).execute();
    }
    await this.#saveLeases(changed);
    await this.#saveCards(changed.filter((draft) => draft.changesCards));

    const dropping = changed.filter((draft) => draft.dropsMessages);
    for (const keys of this.#chunks(dropping.map((draft) => draft.key))) {
      await tx.deleteFrom('messages').where('session_id', 'in', keys).execute();
    }
    for (const rows of this.#chunks(changed.flatMap((draft) => draft.newMessages))) {
      await tx.insertInto('messages').values(rows).execute();
    }
  }

  async #saveSessions(drafts: readonly SessionDraft[]): Promise<void> {
    // Naming only the counters spares the indexes of a session that merely gained records.
    const counters = ['head_seq', 'head_hash', 'card_count', 'message_count'] as const;
    const state = [...counters, 'owner', 'closed', 'created_at', 'body'] as const;
    for (const replaced of [true, false]) {
      const columns = replaced ? state : counters;
      const group = drafts.filter((draft) => draft.replaced === replaced);
      for (const rows of this.#chunks(group.flatMap((draft) => draft.row ?? []))) {
        await this.tx
          .insertInto('sessions')
          .values(rows)
          .onConflict((conflict) =>
            conflict
              .column('id')
              .doUpdateSet((eb) =>
                Object.fromEntries(columns.map((name) => [name, eb.ref(`excluded.${name}`)])),
              ),
          )
          .execute();
      }
    }
  }

  async #saveLeases(drafts: readonly SessionDraft[]): Promise<void> {
    for (const keys of this.#chunks(drafts.flatMap((draft) => [...draft.endedLeases]))) {
      await this.tx.deleteFrom('leases').where('key', 'in', keys).execute();
    }
    for (const rows of this.#chunks(drafts.flatMap((draft) => [...draft.newLeases.values()]))) {
      await this.tx
        .insertInto('leases')
        .values(rows)
        .onConflict((conflict) =>
          conflict.column('key').doUpdateSet((eb) => ({
            expires_at: eb.ref('excluded.expires_at'),
            body: eb.ref('excluded.body'),
          })),
        )
        .execute();
    }
  }

  async #saveCards(drafts: readonly SessionDraft[]): Promise<void> {
    if (drafts.length === 0) return;
    for (const rows of this.#chunks(drafts.flatMap((draft) => draft.newCards))) {
      await this.tx.insertInto('cards').values(rows).execute();
    }
    for (const draft of drafts) {
      for (const { id, ...columns } of draft.cardStates) {
        await this.tx
          .updateTable('cards')
          .set(columns)
          .where('session_id', '=', draft.key)
          .where('id', '=', id)
          .execute();
      }
    }
    const sessionIds = drafts.map((draft) => draft.id);
    await this.database.replicas?.announce(this.tx, sessionIds);
  }

  #chunks<T extends string | { body: string }>(items: Iterable<T>): Generator<T[]> {
    return chunks(items, this.database.rowsPerStatement);
  }
}
