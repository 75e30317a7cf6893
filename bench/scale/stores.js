import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import pg from 'pg';
import { scratch } from '../harness/stage.js';

const server = process.env.POSTERN_TEST_POSTGRES;

// `use` lends `work` the location of an empty store.

export const sqlite = {
  name: 'SQLite',
  use(work) {
    const folder = mkdtempSync(join(scratch, 'store-'));
    return work(join(folder, 'postern.db')).finally(() => rmSync(folder, { recursive: true }));
  },
};

const postgres = {
  name: 'PostgreSQL',
  async use(work) {
    const schema = `bench_${randomUUID().replaceAll('-', '')}`;
    const location = new URL(server);
    location.searchParams.set('options', `--search_path=${schema}`);
    const admin = new pg.Client(server);
    await admin.connect();
    try {
      await admin.query(`create schema ${schema}`);
      return await work(location.href);
    } finally {
      await admin.query(`drop schema if exists ${schema} cascade`).finally(() => admin.end());
    }
  },
};

export const stores = server ? [sqlite, postgres] : [sqlite];
