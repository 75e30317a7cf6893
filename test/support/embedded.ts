import { createServer } from 'node:http';
import { join } from 'node:path';
import express from 'express';
import { createGuard } from '../../src/index.js';
import { onCleanup } from './cleanup.js';
import { tempFolder } from './files.js';
import { basicPolicy, callerAt, keys } from './guarded.js';
import { startServer } from './servers.js';

/** A user's own Express app with the guard's API, whose other routes `mount` adds. */
export async function startEmbedded(mount, { policy = basicPolicy, guard: more = {} } = {}) {
  const folder = tempFolder({ 'policy.toml': policy });
  const guard = await createGuard({
    store: join(folder, 'postern.db'),
    log_level: 'silent',
    identity: { keys },
    guard: { policy: join(folder, 'policy.toml'), hold_ms: 0, ...more },
  });
  onCleanup(() => guard.close());
  const app = express().use(guard.api);
  mount(app, guard);
  const { url } = await startServer(app, createServer());
  return { url, as: (token) => callerAt(url, token) };
}
