import pg from 'pg';
import { describeStore } from '../store/suite.js';
import { freshDatabase, queryPostgres } from '../support/postgres.js';

describeStore({
  newLocation: freshDatabase,
  query: queryPostgres,
  async blockWrites(url) {
    const other = new pg.Client(url);
    await other.connect();
    await other.query('begin; lock table sessions, commits in exclusive mode');
    return () => other.end();
  },
});
