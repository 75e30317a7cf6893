import { join } from 'node:path';
import { createGateway } from '../../src/gateway.js';
import { onCleanup } from './cleanup.js';
import { tempFolder } from './files.js';

/**
 * A gateway on loopback that lasts for the current test. `policy` is TOML text, and turns the guard
 * on. `logs` holds its parsed log lines, and `logged` waits for one.
 */
export async function startGateway(given = {}, { policy = undefined } = {}) {
  const folder = tempFolder(policy === undefined ? {} : { 'policy.toml': policy });
  const settings = {
    listen: '127.0.0.1:0',
    store: join(folder, 'postern.db'),
    shutdown_grace_ms: 0,
    ...given,
    ...(policy !== undefined && { guard: { policy: join(folder, 'policy.toml'), ...given.guard } }),
  };

  const logs = [];
  const waiting = new Set();
  const write = (line) => {
    logs.push(JSON.parse(line));
    for (const check of waiting) check();
  };
  const logged = (matches) =>
    new Promise((resolve) => {
      const check = () => {
        const line = logs.find(matches);
        if (!line) return;
        waiting.delete(check);
        resolve(line);
      };
      waiting.add(check);
      check();
    });

  const gateway = await createGateway(settings, { logTo: { write } });
  onCleanup(() => gateway.close());
  const url = await gateway.listen();
  return { url, server: gateway.server, gateway, settings, logs, logged, folder };
}
