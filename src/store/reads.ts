import { sql, type SqlBool } from 'kysely';
import { hexDigest } from '../core/digest.js';
import { inTurns } from '../core/pacing.js';
import { recordOf } from './chain.js';
import { decodeMessages } from './messages.js';
import { bodyBytes, readPage, rowsInPage } from './pages.js';
import { idOf, idsOfLease, keyOf, leaseKey, ownerKey, type CardRow, type Db } from './schema.js';
import { searchKey } from './search.js';
import type {
  Card,
  CardDecision,
  CardState,
  LastingGrant,
  Lease,
  MakeRoom,
  PageRequest,
  Session,
  SessionSearch,
  Store,
  Who,
} from './types.js';

const openStates: readonly CardState[] = ['pending', 'allowed'];

/** Spelled as in the partial indexes, which conditions with parameters would not match. */
const isOpenCard = sql<SqlBool>`state in ('pending', 'allowed')`;
export const isFinishedCard = sql<SqlBool>`state not in ('pending', 'allowed')`;

function cardOf(row: CardRow): Card {
  const { state, expires_at: expiresAt, decision, ended_because: because, outcome } = row;
  return {
    ...(JSON.parse(row.body) as Card),
    state,
    expiresAt,
    ...(decision !== null && { decision: JSON.parse(decision) as CardDecision }),
    ...(because !== null && { endedBecause: JSON.parse(because) as string }),
    ...(outcome !== null && { outcome }),
  };
}

export function sessions(db: Db, owner: Who | undefined, page: PageRequest & SessionSearch) {
  const { conversation, tainted } = page;
  let query = db.selectFrom('sessions').selectAll();
  if (conversation) {
    const hooked = db
      .selectFrom('sessions')
      .select('id')
      .where('conversation', '=', searchKey(conversation.id));
    const proxied = db
      .selectFrom('conversations')
      .select('session as id')
      .where('id', '=', keyOf(conversation.key ?? ''));
    query = query.where('id', 'in', hooked.unionAll(proxied));
  } else query = query.where('closed', '=', sql.lit(0));
  if (owner) query = query.where('owner', '=', ownerKey(owner));
  if (page.owner !== undefined) query = query.where('owner_id', '=', searchKey(page.owner));
  if (tainted) query = query.where('tainted', '=', sql.lit(1));
  const order = { by: ['created_at', 'id'], descending: true } as const;
  return readPage(query, order, page, ({ body }) => JSON.parse(body) as Session);
}

const cardsOf = (db: Db, sessionId: string) =>
  db.selectFrom('cards').selectAll().where('session_id', '=', keyOf(sessionId));

export async function card(db: Db, sessionId: string, cardId: string, makeRoom?: MakeRoom) {
  const query = cardsOf(db, sessionId).where('id', '=', keyOf(cardId));
  return (await readPage(query, { by: ['seq'] }, { limit: 1, makeRoom }, cardOf)).items[0];
}

export function cards(db: Db, sessionId: string, page: PageRequest) {
  return readPage(cardsOf(db, sessionId), { by: ['seq'], descending: true }, page, cardOf);
}

export function liveCards(db: Db, filter: Parameters<Store['liveCards']>[0], page: PageRequest) {
  const { states, now, sessionId, owner } = filter;
  let query = sessionId === undefined ? db.selectFrom('cards').selectAll() : cardsOf(db, sessionId);
  if (owner) query = query.where('owner', '=', ownerKey(owner));
  if (states.every((state) => openStates.includes(state))) query = query.where(isOpenCard);
  // As an expression, the expiry cannot tempt a planner away from the index that is already in order.
  query = query
    .where(sql`expires_at + 0`, '>', now)
    .where((eb) => eb.or(states.map((state) => eb('state', '=', state))));
  return readPage(query, { by: ['raised_at', 'session_id', 'seq'] }, page, cardOf);
}

export function lastingGrants(
  db: Db,
  { id, owner, workspace }: Parameters<Store['lastingGrants']>[0],
  page: PageRequest,
) {
  let query = db.selectFrom('lasting_grants').selectAll();
  if (id !== undefined) query = query.where('id', '=', keyOf(id));
  if (owner) query = query.where('owner', '=', ownerKey(owner));
  if (workspace !== undefined) query = query.where('workspace', '=', hexDigest(workspace));
  const order = { by: ['granted_at', 'id'] } as const;
  return readPage(query, order, page, ({ body }) => JSON.parse(body) as LastingGrant);
}

export function decidedCards(db: Db, owner: Who | undefined, page: PageRequest) {
  let query = db.selectFrom('cards').selectAll().where('state', '<>', sql.lit('pending'));
  if (owner) query = query.where('owner', '=', ownerKey(owner));
  return readPage(
    query,
    { by: ['raised_at', 'session_id', 'seq'], descending: true },
    page,
    cardOf,
  );
}

export async function countPendingCards(db: Db, now: number, owner?: Who) {
  const all = db.selectFrom('cards');
  const { count } = await (owner ? all.where('owner', '=', ownerKey(owner)) : all)
    .select((eb) => eb.fn.countAll<number>().as('count'))
    .where(isOpenCard)
    .where('state', '=', 'pending')
    .where('expires_at', '>', now)
    .executeTakeFirstOrThrow();
  return count;
}

export async function lease(db: Db, sessionId: string, leaseId: string) {
  const row = await db
    .selectFrom('leases')
    .select('body')
    .where('key', '=', leaseKey(sessionId, leaseId))
    .executeTakeFirst();
  return row && (JSON.parse(row.body) as Lease);
}

/** Cards come first, for people are waiting on them. */
export async function lapsed(db: Db, now: number, limit: number) {
  const expiredCards = await db
    .selectFrom('cards')
    .select('session_id')
    .where(isOpenCard)
    .where('expires_at', '<=', now)
    .limit(limit)
    .execute();
  const sessionIds = [...new Set(expiredCards.map((row) => idOf(row.session_id)))];
  const leases = await db
    .selectFrom('leases')
    .select(['key', bodyBytes])
    .where('expires_at', '<=', now)
    .orderBy('expires_at')
    .limit(limit - sessionIds.length)
    .execute();
  return [
    ...sessionIds.map((sessionId) => ({ sessionId })),
    ...leases.slice(0, rowsInPage(leases, limit)).map(({ key }) => idsOfLease(key)),
  ];
}

export function records(db: Db, sessionId: string, page: Parameters<Store['records']>[1]) {
  let query = db.selectFrom('records').selectAll().where('session_id', '=', keyOf(sessionId));
  if (page.only) query = query.where('topic', '=', page.only);
  return readPage(query, { by: ['seq'], descending: page.newestFirst }, page, recordOf);
}

export async function messages(db: Db, sessionId: string, page: PageRequest) {
  const query = db.selectFrom('messages').selectAll().where('session_id', '=', keyOf(sessionId));
  const { items, next } = await readPage(query, { by: ['seq'] }, page, (row) => row);
  return { items: await inTurns(sessionId, decodeMessages(items)), next };
}

export async function secret(db: Db, name: string) {
  const row = await db
    .selectFrom('secrets')
    .select('body')
    .where('name', '=', keyOf(name))
    .executeTakeFirst();
  return row && (JSON.parse(row.body) as string);
}
