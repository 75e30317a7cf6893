import { onlyQueries } from '../../src/shell/sql.js';

test.each([
  `SELECT count(*), a."userId" FROM public.a WHERE b IN (1, 2) AND c = 'it''s; drop -- x';`,
  'with a as (select b[1]::text, updated_at from c) select lower(b) from a; select `b` from c',
  'explain analyze select 1',
  'show tables',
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
  // To some dialect, the `drop` is outside the quotes.
  ...["'\\''", "/* ' */", "-- '\n", "# '\n", "$$'$$", `"'"`, "[']", "`'`", "q'!'!'"].map(
    (opening) => `select ${opening}; drop table a; select '`,
  ),
])('%j may do more', (sql) => expect(onlyQueries(sql)).toBe(false));
