import { Socket } from 'node:net';
import type { PostgresPool, PostgresPoolClient } from 'kysely';
import pg from 'pg';

/**
 * The server gives up first. So by the time that a caller hears of a failure, the transaction is
 * over, and a commit that was held up on the way cannot take effect later.
 */
const timeouts = {
  idle_in_transaction_session_timeout: 4000,
  statement_timeout: 4500,
  query_timeout: 5000,
  connectionTimeoutMillis: 5000,
};

/** Makes a store's connections, and can end them even if the server has stopped answering. */
export class Connections {
  readonly #sockets = new Set<Socket>();
  readonly #pools: pg.Pool[] = [];
  readonly #config: pg.ClientConfig;

  constructor(url: string) {
    const types = new pg.TypeOverrides();
    // Counters and epoch milliseconds, which a double holds exactly.
    types.setTypeParser(pg.types.builtins.INT8, Number);
    this.#config = {
      connectionString: url,
      fallback_application_name: 'postern',
      keepAlive: true,
      types,
      stream: () => {
        const socket = new Socket();
        this.#sockets.add(socket);
        return socket.once('close', () => this.#sockets.delete(socket));
      },
      ...timeouts,
    };
  }

  client(): pg.Client {
    return new pg.Client(this.#config);
  }

  pool(config: pg.PoolConfig): pg.Pool {
    const pool = new pg.Pool({ ...this.#config, ...config });
    // A broken connection fails its query, if it has one, and leaves the pool. Unheard, the
    // event would end the process.
    const ignore = () => undefined;
    pool.on('error', ignore).on('connect', (client) => client.on('error', ignore));
    this.#pools.push(pool);
    return pool;
  }

  async close(): Promise<void> {
    await Promise.all(this.#pools.splice(0).map((pool) => pool.end()));
    for (const socket of this.#sockets) socket.destroy();
  }
}

/**
 * A connection whose query failed is used no more, and closing it rolls back. pg leaves a query
 * that timed out running, and kysely would send the next one to wait behind it.
 */
export function forKysely(pool: pg.Pool, end: () => Promise<void>): PostgresPool {
  return {
    end,
    async connect() {
      const client = await pool.connect();
      let failed = false;
      async function query(text: string, parameters: unknown[]) {
        if (failed) throw new Error('The connection has failed.');
        try {
          return await client.query(text, parameters);
        } catch (error) {
          failed = true;
          throw error;
        }
      }
      // The other form of `query` takes a cursor, which is not configured.
      return { query, release: () => client.release(failed) } as unknown as PostgresPoolClient;
    },
  };
}
