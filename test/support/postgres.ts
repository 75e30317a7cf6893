import { execFile, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import pg from 'pg';
import { onCleanup } from './cleanup.js';

/** Runs SQL on a connection of its own, and returns the rows. */
export async function queryPostgres(url, text, values = []) {
  const client = new pg.Client(url);
  await client.connect();
  try {
    return (await client.query(text, values)).rows;
  } finally {
    await client.end();
  }
}

/** The URL of an empty database that lasts for the current test. */
export async function freshDatabase(options = '') {
  const server = process.env.POSTERN_TEST_POSTGRES;
  if (!server) {
    throw new Error('POSTERN_TEST_POSTGRES is not set. Run: .ci/postgres npm run test:postgres');
  }
  const name = `postern_test_${randomBytes(8).toString('hex')}`;
  await queryPostgres(server, `create database ${name} ${options}`);
  onCleanup(() => queryPostgres(server, `drop database ${name} with (force)`));
  return Object.assign(new URL(server), { pathname: name }).href;
}

/** A cluster for the current test alone, which it may `stop()`, `crash()` and `start()` again. */
export async function startCluster() {
  const script = fileURLToPath(new URL('../../.ci/postgres', import.meta.url));
  // The cluster lasts until `cat` reaches the end of its input, even if this process is killed.
  const report = 'echo "$POSTERN_TEST_POSTGRES $POSTERN_TEST_PG_CTL"; cat';
  const child = spawn(script, ['sh', '-c', report], { stdio: ['pipe', 'pipe', 'inherit'] });
  const exited = once(child, 'exit');
  onCleanup(() => {
    child.stdin.end();
    return exited;
  });
  for await (const line of createInterface(child.stdout)) {
    const [url, pgCtl] = line.split(' ');
    const control = (...args) => promisify(execFile)(pgCtl, args);
    return {
      url,
      start: () => control('start'),
      stop: () => control('stop', '--mode', 'fast'),
      crash: () => control('stop', '--mode', 'immediate'),
    };
  }
  throw new Error('PostgreSQL did not start.');
}

/**
 * A way to a database that can fail; connect to its `url`. In the mode `reset` every connection
 * is cut. In `hang` bytes are held, and go on when the mode is `normal` again. In
 * `nonsense` the database's answers arrive backwards.
 */
export async function startRelay(databaseUrl) {
  const { hostname, port } = new URL(databaseUrl);
  const sockets = new Set();
  const held = [];
  let mode = 'normal';
  let trap;

  function setMode(next) {
    mode = next;
    if (mode === 'reset') for (const socket of sockets) socket.destroy();
    if (mode !== 'hang') for (const deliver of held.splice(0)) deliver();
  }

  function pass(deliver) {
    if (mode === 'hang') held.push(deliver);
    else deliver();
  }

  const server = createServer({ noDelay: true }, (client) => {
    if (mode === 'reset') return client.destroy();
    const database = connect({ host: hostname, port: Number(port), noDelay: true });
    for (const [from, to, way] of [
      [client, database, 'sent'],
      [database, client, 'answered'],
    ]) {
      sockets.add(from);
      from.on('error', () => {});
      from.on('data', (bytes) => {
        if (trap?.way === way && bytes.includes(way === 'sent' ? 'commit\0' : 'COMMIT\0')) {
          const { action } = trap;
          trap = undefined;
          action();
        }
        if (mode === 'nonsense' && way === 'answered') bytes.reverse();
        pass(() => to.write(bytes));
      });
      from.on('close', () => {
        sockets.delete(from);
        pass(() => to.end());
      });
    }
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onCleanup(() => {
    setMode('reset');
    return new Promise((resolve) => server.close(resolve));
  });

  return {
    url: Object.assign(new URL(databaseUrl), { host: `127.0.0.1:${server.address().port}` }).href,
    setMode,
    /** Acts just before the next commit reaches the database (`sent`), or its answer comes back. */
    atCommit(way, action) {
      trap = { way, action };
    },
  };
}
