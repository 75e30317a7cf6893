import { setImmediate as nextTurn } from 'node:timers/promises';
import { sql, type SqlBool } from 'kysely';
import { messageOf } from '../core/errors.js';
import type { Database, StoreLog } from './database.js';
import { scan } from './pages.js';
import { isFinishedCard } from './reads.js';
import { idOf, type Db } from './schema.js';
import type { RecordDraft } from './types.js';

const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;
const RECORDS_AT_ONCE = 500;

/** A damaged record is evidence, and stays. */
function isBefore(cutoff: number, body: string): boolean {
  try {
    return (JSON.parse(body) as RecordDraft).at < cutoff;
  } catch {
    return false;
  }
}

/**
 * Removes old records and finished cards, now and every hour; returns the way to stop. A session's
 * own row is never removed, for it would come back without its taint or its owner.
 */
export function startRetention(database: Database, days: number, log: StoreLog | undefined) {
  const stopped = new AbortController();
  let sweeping = Promise.resolve();
  const start = () => {
    sweeping = sweeping
      .then(() => sweep(database, Date.now() - days * DAY_MS, stopped.signal))
      .then(
        (records) => log?.info({ records }, 'Retention removed what was due.'),
        (error: unknown) => {
          if (!stopped.signal.aborted) log?.warn({ reason: messageOf(error) }, 'Retention failed.');
        },
      );
  };
  start();
  const timer = setInterval(start, HOUR_MS).unref();
  return () => {
    clearInterval(timer);
    stopped.abort();
    return sweeping;
  };
}

/** In small transactions, with a turn for requests after each. */
async function sweep(database: Database, cutoff: number, signal: AbortSignal) {
  await sweepCards(database, cutoff, signal);
  return sweepRecords(database, cutoff, signal);
}

async function sweepCards(database: Database, cutoff: number, signal: AbortSignal): Promise<void> {
  const isDue = sql<SqlBool>`${isFinishedCard} and expires_at < ${cutoff}`;
  const due = database.db.selectFrom('cards').select('session_id').where(isDue).limit(1);
  for (let card; (card = await due.executeTakeFirst());) {
    const key = card.session_id;
    await database.write([idOf(key)], (tx) =>
      tx.deleteFrom('cards').where('session_id', '=', key).where(isDue).execute(),
    );
    await nextTurn(undefined, { signal });
  }
}

async function sweepRecords(database: Database, cutoff: number, signal: AbortSignal) {
  const sessions = database.db
    .selectFrom('sessions')
    .select('id')
    .select((eb) =>
      eb
        .selectFrom('records')
        .select('records.body')
        .whereRef('session_id', '=', 'sessions.id')
        .where('seq', '=', eb('base_seq', '+', 1))
        .as('oldest'),
    );
  let total = 0;
  for await (const page of scan(sessions, { by: ['id'] })) {
    await nextTurn(undefined, { signal });
    for (const { id, oldest } of page) {
      if (oldest === null || !isBefore(cutoff, oldest)) continue;
      let removed;
      do {
        removed = await database.write([idOf(id)], (tx) => prune(tx, id, cutoff));
        total += removed;
        await nextTurn(undefined, { signal });
      } while (removed === RECORDS_AT_ONCE);
    }
  }
  return total;
}

/** Cuts only from the start of a chain, and keeps the last hash cut, so the rest still verifies. */
async function prune(tx: Db, sessionKey: string, cutoff: number): Promise<number> {
  const oldest = await tx
    .selectFrom('records')
    .selectAll()
    .where('session_id', '=', sessionKey)
    .orderBy('seq')
    .limit(RECORDS_AT_ONCE)
    .execute();
  const firstKept = oldest.findIndex(({ body }) => !isBefore(cutoff, body));
  const count = firstKept >= 0 ? firstKept : oldest.length;
  const base = oldest[count - 1];
  if (!base) return 0;

  await tx
    .updateTable('sessions')
    .set({ base_seq: base.seq, base_hash: base.hash })
    .where('id', '=', sessionKey)
    .execute();
  await tx
    .deleteFrom('records')
    .where('session_id', '=', sessionKey)
    .where('seq', '<=', base.seq)
    .execute();
  return count;
}
