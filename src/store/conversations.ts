import { sql, type SqlBool } from 'kysely';
import { hexDigest } from '../core/digest.js';
import type { Principal } from '../core/principal.js';
import { orUnavailable, type Database } from './database.js';
import { scan } from './pages.js';
import { idOf, keyOf, ownerKey, shortened, type ConversationRow, type Db } from './schema.js';
import { statements } from './statements.js';
import type { Session } from './types.js';

export type Owner = Pick<Principal, 'id' | 'verifier'>;

/** An id on an upstream: a conversation's, or that of a run or the like, which belongs to one. */
export interface Holding {
  readonly key: string;
  /** As the upstream spells it. It is written, and not read back. */
  readonly id?: string;
  /** The conversation that it goes with in a transfer, or its own key. */
  readonly root: string;
  /** The session that its agent works in. It is opened only once a guard needs it. */
  readonly session: string;
  /** Claimed, but not yet accepted by the upstream. */
  readonly isPending: boolean;
  /** The one spelling that is the owner's, where another may be a stranger's on the upstream. */
  readonly exact?: string | undefined;
}

/** By key. One that is nobody's is absent. */
export type Holdings = Map<string, Holding | 'anothers'>;

const ROWS_AT_ONCE = 500;

/** Who owns which id. Every write is durable when it resolves. */
export class ConversationStore {
  constructor(private readonly database: Database) {}

  async find(owner: Owner, keys: readonly string[], db = this.database.db): Promise<Holdings> {
    const found: Holdings = new Map();
    const rows = this.database.run(db, statements.readConversations, keys.map(keyOf));
    const own = ownerKey(owner);
    for (const row of await orUnavailable(rows)) {
      const key = idOf(row.id);
      found.set(key, row.owner === own ? holdingOf(key, row) : 'anothers');
    }
    return found;
  }

  /** The `exact` of those that are the owner's, and accepted. It reads only their part of one index. */
  async owned(owner: Owner, keys: readonly string[]): Promise<Map<string, Holding['exact']>> {
    if (keys.length === 0) return new Map();
    const { db, dialect } = this.database;
    const index = sql.raw(dialect === 'sqlite' ? 'indexed by conversations_by_owner' : '');
    const query = sql<
      Pick<ConversationRow, 'id' | 'exact'>
    >`select id, exact from conversations ${index}
      where owner = ${ownerKey(owner)} and pending = 0 and ${this.#among('id', keys)}`;
    const { rows } = await orUnavailable(query.execute(db));
    return new Map(rows.map((row) => [idOf(row.id), exactIn(row)]));
  }

  /** Gives `owner` those that are nobody's, and tells whose each then is. A race has one winner. */
  add(owner: Owner, holdings: readonly Holding[]): Promise<Holdings> {
    const keys = holdings.map(({ key }) => key);
    return this.#write(async (tx) => {
      const own = ownerKey(owner);
      await insert(
        tx,
        holdings.map((holding) => rowOf(own, holding)),
      );
      const accepted = holdings.flatMap(({ key, isPending }) => (isPending ? [] : key));
      await tx
        .updateTable('conversations')
        .set({ pending: 0 })
        .where(this.#pending(owner, accepted))
        .execute();
      return this.find(owner, keys, tx);
    });
  }

  /** Lets each of these be the owner's in every spelling. */
  async loosen(owner: Owner, keys: readonly string[]): Promise<void> {
    await this.#write((tx) =>
      tx
        .updateTable('conversations')
        .set({ exact: null })
        .where('owner', '=', ownerKey(owner))
        .where(this.#among('id', keys))
        .execute(),
    );
  }

  /** Forgets claims that are still pending. */
  async drop(owner: Owner, keys: readonly string[]): Promise<void> {
    await this.#write((tx) =>
      tx.deleteFrom('conversations').where(this.#pending(owner, keys)).execute(),
    );
  }

  async changeSession(owner: Owner, from: string, to: string): Promise<void> {
    await this.#write((tx) =>
      tx
        .updateTable('conversations')
        .set({ session: to })
        .where('owner', '=', ownerKey(owner))
        .where('session', '=', from)
        .execute(),
    );
  }

  /** These conversations, or all, with what belongs to them. Gives the conversations' ids, by key. */
  transfer(from: Owner, to: Owner, keys?: readonly string[]): Promise<Map<string, string>> {
    const named = keys
      ? sql`(${this.#among('id', keys)} or ${this.#among('root', keys)})`
      : sql`true`;
    const moving = sql<SqlBool>`owner = ${ownerKey(from)} and ${named}`;
    return this.#write(async (tx) => {
      const rows = await tx
        .selectFrom('conversations')
        .select(['id', 'spelled'])
        .where(moving)
        .execute();
      await tx
        .updateTable('conversations')
        .set({ owner: ownerKey(to) })
        .where(moving)
        .execute();
      const ids = rows.map(({ id, spelled }) => [idOf(id), idOf(spelled)] as const);
      // The key of a run or the like has its kind before a tab.
      return new Map(ids.filter(([key]) => !key.includes('\t')));
    });
  }

  #write<T>(work: (tx: Db) => Promise<T>): Promise<T> {
    return orUnavailable(this.database.write([], work));
  }

  #pending(owner: Owner, keys: readonly string[]) {
    return sql<SqlBool>`${this.#among('id', keys)} and pending = 1 and owner = ${ownerKey(owner)}`;
  }

  /** With one parameter, so that any number of keys share one statement. */
  #among(column: 'id' | 'root', keys: readonly string[]) {
    const columns = keys.map(keyOf);
    return this.database.dialect === 'sqlite'
      ? sql<SqlBool>`${sql.ref(column)} in (select value from json_each(${JSON.stringify(columns)}))`
      : sql<SqlBool>`${sql.ref(column)} = any(${columns})`;
  }
}

function holdingOf(key: string, row: Omit<ConversationRow, 'spelled'>): Holding {
  const root = row.root === null ? key : idOf(row.root);
  return { key, root, session: row.session, isPending: row.pending === 1, exact: exactIn(row) };
}

function exactIn({ exact }: Pick<ConversationRow, 'exact'>): string | undefined {
  return exact === null ? undefined : idOf(exact);
}

function rowOf(
  owner: string,
  { key, id = key, root, session, isPending, exact }: Holding,
): ConversationRow {
  return {
    id: keyOf(key),
    owner,
    spelled: keyOf(id),
    root: root === key ? null : keyOf(root),
    session,
    pending: Number(isPending),
    exact: exact === undefined ? null : keyOf(exact),
  };
}

async function insert(tx: Db, rows: ConversationRow[]): Promise<void> {
  // In one order, so that two transactions cannot wait for each other.
  rows.sort((a, b) => (a.id < b.id ? -1 : 1));
  for (let start = 0; start < rows.length; start += ROWS_AT_ONCE) {
    await tx
      .insertInto('conversations')
      .values(rows.slice(start, start + ROWS_AT_ONCE))
      .onConflict((conflict) => conflict.doNothing())
      .execute();
  }
}

/** Format 1 kept a conversation as a session, whose id follows from the conversation's key. */
export async function adoptOwnersOfFormat1(tx: Db): Promise<void> {
  const sessions = tx.selectFrom('sessions').select(['id', 'owner', 'body']);
  for await (const page of scan(sessions, { by: ['id'] })) {
    const rows = page.flatMap(({ id, owner, body }) => {
      const { name, continues: session = id } = JSON.parse(body) as Session & {
        continues?: string;
      };
      const key = shortened(/^conversation:(.+)/s.exec(name ?? '')?.[1] ?? '');
      const isItsRow = id === `ses_${hexDigest(JSON.stringify(['everyone', name])).slice(0, 32)}`;
      return key && isItsRow ? rowOf(owner, { key, root: key, session, isPending: false }) : [];
    });
    await insert(tx, rows);
  }
}
