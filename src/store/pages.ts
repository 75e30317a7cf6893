import { sql, type SelectQueryBuilder, type SqlBool } from 'kysely';
import { Refusal } from '../core/errors.js';
import type { Tables } from './schema.js';
import type { Page, PageRequest } from './types.js';

/** A page ends before the row that would take it past this, unless that is its first. */
const MAX_PAGE_BYTES = 4 * 1024 * 1024;
const SCAN_ROWS = 1000;

type Position = readonly unknown[];

/** Columns that tell rows apart, in the order of an index. */
export interface Order<Row> {
  readonly by: readonly (keyof Row & string)[];
  readonly descending?: boolean;
}

const textColumns = new Set(['id', 'session_id']);

export const bodyBytes = sql<number>`octet_length(body)`.as('bytes');

export function rowsInPage(sizes: readonly { bytes: number }[], limit: number): number {
  let total = 0;
  const full = sizes.findIndex(({ bytes }) => (total += bytes) > MAX_PAGE_BYTES);
  return full >= 0 ? Math.min(Math.max(full, 1), limit) : limit;
}

/** Costs the same wherever in the table it starts. Rows have a `body`, which is what is weighed. */
async function rowsAfter<Table extends keyof Tables, Row>(
  query: SelectQueryBuilder<Tables, Table, Row>,
  { by, descending }: Order<Row>,
  after: Position | undefined,
  { limit, makeRoom }: PageRequest,
): Promise<{ rows: Row[]; next?: Position }> {
  const columns = by.map((name) => sql.ref(name));
  let ordered = columns.reduce(
    (q, column) => q.orderBy(column, descending ? 'desc' : 'asc'),
    query,
  );
  if (after) {
    const beyond = sql.raw(descending ? '<' : '>');
    ordered = ordered.where(sql<SqlBool>`(${sql.join(columns)}) ${beyond} (${sql.join(after)})`);
  }

  const sizes = await ordered
    .clearSelect()
    .select(bodyBytes)
    .limit(limit + 1)
    .$castTo<{ bytes: number }>()
    .execute();
  const count = rowsInPage(sizes, limit);

  await makeRoom?.(sizes.slice(0, count).reduce((total, { bytes }) => total + bytes, 0));

  // A further row shows whether there are more. One that is known of may be too long to read for that.
  const hasMore = sizes.length > count;
  const rows = (await ordered.limit(hasMore ? count : count + 1).execute()) as Row[];
  const last = rows[count - 1];
  if (!last || !(hasMore || rows.length > count)) return { rows };
  return { rows: rows.slice(0, count), next: by.map((name) => last[name]) };
}

export async function readPage<Table extends keyof Tables, Row, Item>(
  query: SelectQueryBuilder<Tables, Table, Row>,
  order: Order<Row>,
  page: PageRequest,
  itemOf: (row: Row) => Item,
): Promise<Page<Item>> {
  const after = page.after === undefined ? undefined : positionOf(page.after, order.by);
  const { rows, next } = await rowsAfter(query, order, after, page);
  return {
    items: rows.map(itemOf),
    next: next ? Buffer.from(JSON.stringify(next)).toString('base64url') : null,
  };
}

/** Every row, a page at a time. */
export async function* scan<Table extends keyof Tables, Row>(
  query: SelectQueryBuilder<Tables, Table, Row>,
  order: Order<Row>,
): AsyncGenerator<Row[]> {
  let after: Position | undefined;
  do {
    const { rows, next } = await rowsAfter(query, order, after, { limit: SCAN_ROWS });
    if (rows.length > 0) yield rows;
    after = next;
  } while (after);
}

function positionOf(cursor: string, columns: readonly string[]): Position {
  const fits = (value: unknown, index: number) =>
    textColumns.has(columns[index] ?? '')
      ? typeof value === 'string' && !value.includes('\0')
      : Number.isSafeInteger(value);
  try {
    const position: unknown = JSON.parse(Buffer.from(cursor, 'base64url').toString());
    if (Array.isArray(position) && position.length === columns.length && position.every(fits)) {
      return position;
    }
  } catch {
    // Not JSON: refused like any other cursor that no page gave.
  }
  throw new Refusal('bad_request', 'The cursor is not the `next` of an earlier page of this list.');
}
