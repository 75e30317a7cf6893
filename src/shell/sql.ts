import { namesIn } from './word.js';

// Tells SQL that only reads. What dialects would cut up differently, such as a comment or a
// backslash, does not count. A view can still call anything.

const quoted = /(?<!\w)(?:'[^'\\]*')+|["`](\w+)["`]|\[\d*\]/g;
/** By now each string is `_`. Two in a row may be joined. */
const unusual = /[^\w .,;()*=<>!+%|:~/-]|--|\/\*|:=|\b\d+\.?[a-z_]|\b_ _\b/;
const reading =
  /^ ?(?:$|(?:(?:explain (?:analyze |verbose |query plan )*)?(?:select|with)|show|describe|pragma table_info)\b)/;
const secret =
  /passw|secret|token|vault|credential|(?:api|access|private)_?key|pg_(?:shadow|authid|user_mapping)/;

/** Any of these can follow `with`, or in SQL Server a query. */
const changing = new Set(
  namesIn(`
    insert update delete merge into create drop alter truncate refresh grant revoke deny exec execute
    call set lock share next nextval declare begin commit use kill shutdown backup restore dbcc
    checkpoint reconfigure waitfor writetext updatetext
  `),
);

/** What may stand before a bracket. Any other function may write, or reach a file or the network. */
const pure = new Set(
  namesIn(`
    select from join on using where having by as in any all exists and or not case when then else over
    filter distinct union values table_info cast count sum avg min max round abs coalesce nullif ifnull
    length lower upper trim left right substr substring concat replace now date datetime strftime
    date_trunc extract to_char row_number rank array_agg string_agg group_concat json_agg jsonb_agg
    json_extract jsonb_pretty pg_size_pretty pg_total_relation_size pg_get_constraintdef version
  `),
);

/** To PostgreSQL, `(x).f` is `f(x)`. So is `x.f`, where a function stands in for the table `x`. */
function mayCallByDot(bare: string): boolean {
  const tables = /\bfrom\b.*/.exec(bare)?.[0] ?? '';
  const hasFunction = /(?:\b(?:from|join|lateral) |[,(] ?)\w+ ?\(/.test(tables);
  return /(?:\)|\b_) ?\.|\. ?pg_/.test(bare) || (hasFunction && /\. ?[a-z_]/.test(bare));
}

/** To DuckDB, a string can name a file or an address. */
export const stringsIn = (sql: string): string[] => sql.split("'").filter((_, i) => i % 2 === 1);

export function onlyQueries(sql: string): boolean {
  const bare = sql
    .replace(quoted, (_, name?: string) => ` ${name ?? '_'} `)
    .replace(/\s+/g, ' ')
    .toLowerCase();
  const isHarmless = ([, dot, word = '', bracket]: RegExpExecArray) =>
    !changing.has(word) && (!bracket || (!dot && pure.has(word)));
  return (
    !unusual.test(bare) &&
    !secret.test(bare) &&
    !mayCallByDot(bare) &&
    bare.split(';').every((statement) => reading.test(statement)) &&
    [...bare.matchAll(/(\. ?)?([a-z_]\w*)( ?\()?/g)].every(isHarmless)
  );
}
