import { families } from '../families.js';
import { valuesOf, type FlagList } from '../options.js';
import { operates, versioned, type Invocation, type Program, type Table } from '../program.js';
import { readsService, runsCode } from '../rating.js';
import { onlyQueries } from '../sql.js';
import { someWordFits, type Word } from '../word.js';

/** Each client's own commands that show a schema. To mysql, `\d` changes where a statement ends. */
const showsSchema: Readonly<Record<string, RegExp>> = {
  sqlite3: /^\.(?:tables|schema)(?: [\w.*]+)?$/,
  psql: /^\\(?:d[tinvf]?|l)\+?(?: [\w.*]+)?$/,
};

const onlyReads = (scripts: readonly Word[], { name, args }: Invocation) =>
  scripts.length > 0 &&
  args.every(({ known }) => known) &&
  scripts.every(({ text }) => showsSchema[name]?.test(text) === true || onlyQueries(text));

/** Any code could read a database of the workspace as well. */
const queriesFile: Program = {
  does: { ...runsCode, grantable: true },
  flags: '-header -column -json -csv -line -box -table -readonly',
  only(call) {
    const [file, ...scripts] = call.operands;
    const isAtHand = !!file && !file.text.includes(':') && call.state.isAtHand([file]);
    // These two tables show any file.
    return isAtHand && onlyReads(scripts, call) && !someWordFits(scripts, /fsdir|zipfile/i);
  },
  family: () => families.code,
};

/** In place of a database's name, there can be settings that name any server; and of a host, a list. */
const queriesServer = (scriptFlags: FlagList, nameFlags: FlagList, flags: FlagList): Program =>
  versioned('--version', {
    ...operates,
    forms: [
      {
        does: readsService,
        flags: `${scriptFlags} ${nameFlags} ${flags} -h= --host= --port=`,
        operands: 'names',
        only: (call) =>
          onlyReads(valuesOf(call, scriptFlags), call) &&
          !someWordFits([...call.operands, ...valuesOf(call, `${nameFlags} -h --host`)], /[^\w.-]/),
        addresses: (call) => valuesOf(call, '-h --host').map(({ text }) => text),
        family: () => families.queries,
      },
    ],
  });

export const databases: Table = {
  sqlite3: versioned('--version', { does: runsCode, forms: [queriesFile] }),
  psql: queriesServer(
    '-c= --command=',
    '-d= --dbname=',
    '-A -q -t -w -x -X -F= -p= -U= --csv --username=',
  ),
  'mysql mariadb': queriesServer(
    '-e= --execute=',
    '-D= --database=',
    '-B -N -s -t -p? -P= -u= --user=',
  ),
  'pg_dump pg_restore mongosh redis-cli': versioned('--version', operates),
  [`pg_dumpall pg_ctl pgcli createdb dropdb createuser dropuser mysqldump mysqladmin mongo mongodump
    mongorestore mongoimport mongoexport valkey-cli cqlsh clickhouse-client sqlcmd sqlplus influx
    etcdctl mycli mysqlsh usql snowsql pgbench pg_basebackup vacuumdb mysqlimport mariadb-dump
    clickhouse cypher-shell nats kafka-console-producer kafka-console-producer.sh
    kafka-console-consumer kafka-console-consumer.sh dbt goose cockroach flyway liquibase dbmate kcat
    kafka-topics kafka-topics.sh rabbitmqctl`]: operates,
};
