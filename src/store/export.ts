import { rmSync } from 'node:fs';
import { resolve } from 'node:path';
import { sql } from 'kysely';
import { ConfigError, messageOf, Refusal } from '../core/errors.js';
import { visible } from '../core/text.js';
import { chunks, type Database } from './database.js';
import { scan } from './pages.js';
import { keyOf, type Db } from './schema.js';
import type { OpenedStore } from './store.js';

/** Grants are kept in the session's body; this shows them to someone with only `sqlite3`. */
const grantsView = sql`
  create view grants as
  select value ->> 'id' as id, value ->> 'tool' as tool, value ->> 'scope' as scope,
    value -> 'covers' as covers, value ->> 'summary' as summary
  from sessions, json_each(sessions.body, '$.grants')`;

/**
 * Writes one session, as it was at one moment, to a new SQLite file. The file is a store with
 * no keys in it, so `postern audit` reads and verifies it.
 */
export async function exportSession(store: OpenedStore, sessionId: string, file: string) {
  const [{ openSqlite }, { createPrivateFile }] = await Promise.all([
    import('./sqlite.js'),
    import('./sqlite-files.js'),
  ]);
  const path = resolve(file);
  const key = keyOf(sessionId);

  await store.snapshot(async (source) => {
    const query = source.selectFrom('sessions').selectAll().where('id', '=', key);
    const session = await query.executeTakeFirst();
    if (!session) throw new Refusal('not_found', `There is no session ${visible(sessionId)}.`);

    let created = false;
    let target: Database | undefined;
    try {
      created = createPrivateFile(path);
      if (!created) throw new Error('it exists, and nothing is overwritten');
      target = await openSqlite(path, 'export');
      const { rowsPerStatement } = target;
      await target.write([], async (tx) => {
        await tx
          .insertInto('sessions')
          .values({ ...session })
          .execute();
        await copyRows(source, tx, key, rowsPerStatement);
        await grantsView.execute(tx);
      });
      await target.close();
    } catch (error) {
      await target?.close();
      if (created) rmSync(path);
      throw new ConfigError(`Cannot export to ${path}: ${messageOf(error)}.`);
    }
  });
}

async function copyRows(source: Db, target: Db, sessionKey: string, rowsPerStatement: number) {
  for (const table of ['records', 'cards', 'messages'] as const) {
    const query = source.selectFrom(table).selectAll().where('session_id', '=', sessionKey);
    for await (const page of scan(query, { by: ['seq'] })) {
      for (const rows of chunks(page, rowsPerStatement)) {
        await target.insertInto(table).values(rows).execute();
      }
    }
  }
}
