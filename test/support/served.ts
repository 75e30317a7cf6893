import { join } from 'node:path';
import { stringify } from 'smol-toml';
import { spawnCli } from './cli.js';
import { tempFolder } from './files.js';
import { basicPolicy, callerAt, keys } from './guarded.js';

/** Writes the settings of `startGuarded` as a file, for gateways in processes of their own. */
export function guardedConfig({ policy = basicPolicy, guard, ...settings }) {
  const folder = tempFolder({
    'policy.toml': policy,
    'postern.toml': stringify({
      listen: '127.0.0.1:0',
      identity: { keys },
      route: [{ match: 'POST /tools/{name}', tool: 'host/agent/{name}' }],
      guard: { policy: 'policy.toml', hold_ms: 0, ...guard },
      ...settings,
    }),
  });
  return join(folder, 'postern.toml');
}

/** `postern serve`, once it listens. */
export async function serve(config, options = {}) {
  const process = spawnCli(['serve', '--config', config], options);
  const [url] = await process.printed(/http:\/\/127\.0\.0\.1:\d+/);
  return {
    ...process,
    url,
    as: (token) => callerAt(url, token),
    kill() {
      process.child.kill('SIGKILL');
      return process.exited;
    },
  };
}
