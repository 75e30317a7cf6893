import { join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { tempFolder } from '../support/files.js';
import { querySqlite } from './fixtures.js';
import { describeStore } from './suite.js';

describeStore({
  newLocation: () => join(tempFolder(), 'postern.db'),
  query: querySqlite,
  blockWrites(path) {
    const other = new DatabaseSync(path);
    other.exec('begin immediate');
    return () => other.close();
  },
});
