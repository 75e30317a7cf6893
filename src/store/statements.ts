import { CompiledQuery, sql, type Compilable } from 'kysely';
import { clearTheWay } from '../core/pacing.js';
import type { Db, Tables } from './schema.js';

const MAX_STATEMENT_LENGTH = 8 * 1024 * 1024;

/** A key, or a row. */
export type Item = string | object;

/** A query over any number of keys or rows, whose only parameters are theirs, in order. */
export interface Statement<In extends Item, Out> {
  build(db: Db, items: In[]): Compilable<Out>;
  parameters(item: In): readonly unknown[];
}

function byKeys<Out>(build: (db: Db, keys: string[]) => Compilable<Out>): Statement<string, Out> {
  return { build, parameters: (key) => [key] };
}

/** On a conflict over the first of `columns`, those in `replacing` are overwritten. */
function insert<Table extends keyof Tables>(
  table: Table,
  columns: readonly (keyof Tables[Table] & string)[],
  replacing: readonly (keyof Tables[Table] & string)[] = [],
): Statement<Tables[Table], unknown> {
  const names = (list: readonly string[]) => sql.join(list.map((name) => sql.ref(name)));
  const updates = replacing.map((name) => sql`${sql.ref(name)} = excluded.${sql.ref(name)}`);
  const onConflict =
    updates.length > 0
      ? sql`on conflict (${names(columns.slice(0, 1))}) do update set ${sql.join(updates)}`
      : sql``;
  const parameters = (row: Tables[Table]) => columns.map((name) => row[name]);
  return {
    parameters,
    build(db, rows) {
      const values = sql.join(rows.map((row) => sql`(${sql.join(parameters(row))})`));
      const query = sql`insert into ${sql.table(table)} (${names(columns)}) values ${values} ${onConflict}`;
      return { compile: () => query.compile(db) };
    },
  };
}

const counters = ['head_seq', 'head_hash', 'card_count', 'message_count'] as const;
const state = [
  'owner',
  'closed',
  'created_at',
  'owner_id',
  'conversation',
  'tainted',
  'body',
] as const;
const sessionColumns = ['id', 'base_seq', 'base_hash', ...counters, ...state] as const;

export const statements = {
  readSessions: byKeys((db, keys) => db.selectFrom('sessions').selectAll().where('id', 'in', keys)),
  putSessions: insert('sessions', sessionColumns, [...counters, ...state]),
  /** Spares the indexes of a session that merely gained records. */
  putCounters: insert('sessions', sessionColumns, counters),
  putCommits: insert('commits', ['writer', 'number'], ['number']),
  addRecords: insert('records', ['session_id', 'seq', 'hash', 'topic', 'body']),
  addCards: insert('cards', [
    'session_id',
    'id',
    'seq',
    'owner',
    'state',
    'raised_at',
    'expires_at',
    'decision',
    'ended_because',
    'outcome',
    'body',
  ]),
  readLeases: byKeys((db, keys) => db.selectFrom('leases').selectAll().where('key', 'in', keys)),
  putLeases: insert('leases', ['key', 'expires_at', 'body'], ['expires_at', 'body']),
  endLeases: byKeys((db, keys) => db.deleteFrom('leases').where('key', 'in', keys)),
  addLastingGrants: insert('lasting_grants', ['id', 'owner', 'workspace', 'granted_at', 'body']),
  endLastingGrants: byKeys((db, keys) => db.deleteFrom('lasting_grants').where('id', 'in', keys)),
  readConversations: byKeys((db, keys) =>
    db
      .selectFrom('conversations')
      .select(['id', 'owner', 'root', 'session', 'pending', 'exact'])
      .where('id', 'in', keys),
  ),
  addMessages: insert('messages', ['session_id', 'seq', 'digest', 'body']),
  dropMessages: byKeys((db, keys) => db.deleteFrom('messages').where('session_id', 'in', keys)),
};

export type RunStatement = <In extends Item, Out>(
  tx: Db,
  statement: Statement<In, Out>,
  items: Iterable<In>,
) => Promise<Out[]>;

/**
 * Runs a statement over as many items at a time as fit in it. Building its SQL costs as much as
 * running it, so the text is kept for each count.
 */
export function statementRunner(maxItems: number): RunStatement {
  const texts = new Map<object, string[]>();
  return async <In extends Item, Out>(
    tx: Db,
    statement: Statement<In, Out>,
    items: Iterable<In>,
  ) => {
    let byCount = texts.get(statement);
    if (!byCount) texts.set(statement, (byCount = []));
    const found: Out[] = [];
    for (const chunk of chunks(items, maxItems)) {
      const text = (byCount[chunk.length] ??= statement.build(tx, chunk).compile().sql);
      clearTheWay();
      const parameters: unknown[] = [];
      for (const item of chunk) parameters.push(...statement.parameters(item));
      found.push(...(await tx.executeQuery<Out>(CompiledQuery.raw(text, parameters))).rows);
    }
    return found;
  };
}

function* chunks<In extends Item>(items: Iterable<In>, maxItems: number): Generator<In[]> {
  let chunk: In[] = [];
  let length = 0;
  for (const item of items) {
    chunk.push(item);
    if (typeof item === 'object' && 'body' in item) length += String(item.body).length;
    if (chunk.length < maxItems && length < MAX_STATEMENT_LENGTH) continue;
    yield chunk;
    chunk = [];
    length = 0;
  }
  if (chunk.length > 0) yield chunk;
}
