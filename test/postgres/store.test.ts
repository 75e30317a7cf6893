import pg from 'pg';
import '../store/audit.test.js';
import { backend } from '../store/backend.js';
import '../store/lists.test.js';
import '../store/updates.test.js';
import { freshDatabase, queryPostgres } from '../support/postgres.js';

Object.assign(backend, {
  newLocation: freshDatabase,
  query: queryPostgres,
  async blockWrites(url) {
    const other = new pg.Client(url);
    await other.connect();
    await other.query('begin; lock table sessions, commits in exclusive mode');
    return () => other.end();
  },
});
