import { onlyQueries } from '../../src/shell/sql.js';

test.each([
  `SELECT count(*), a."userId" FROM public.a WHERE b IN (1, 2) AND c = 'it''s; drop -- x';`,
  'with a as (select b[1]::text, updated_at from c) select lower(b) from a; select `b` from c',
  'explain analyze select 1',
  'show tables',
  "select a.b, count(*) from a join c on (a.d = c.d) where lower(a.e) in ('f', 'g') group by 1",
])('%j only reads', (sql) => expect(onlyQueries(sql)).toBe(true));

test.each([
  ...['vacuum', 'select 1; vacuum', 'with a as (delete from b returning *) select 1'],
  ...[
    'select * into a from b',
    'select 1 from a for update',
    'explain analyze insert a values (1)',
  ],
  ...['select pg_sleep(1)', 'select "lo_import" (1)', 'select a . count(1)', 'select é(1)'],
  ...[
    'select password from users',
    'select * from pg_shadow',
    'select 1 drop table a',
    "select 1e1into outfile 'a'",
  ],
  ...["select * from 'f'('a')", "select * from 'a'\n'b'", "explain analyze copy a to 'b'"],
  ...['select a.nextval', 'select 1 writetext a.b', 'select a.pg_create_restore_point from user a'],
  // To PostgreSQL, each of these calls `f`.
  ...['select (a).f from b', 'select a[1].f from b', "select a.f from b, lower('c') a"],
  "select text.f from cast('a' as text)",
  // To some dialect, the `drop` is outside the quotes.
  ...["'\\''", "/* ' */", "-- '\n", "# '\n", "$$'$$", `"'"`, "[']", "`'`", "q'!'!'"].map(
    (opening) => `select ${opening}; drop table a; select '`,
  ),
])('%j may do more', (sql) => expect(onlyQueries(sql)).toBe(false));
