import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { stringify } from 'smol-toml';

export const bin = fileURLToPath(new URL('../../dist/src/cli/main.js', import.meta.url));

const parameters = { type: 'object', required: ['path'], properties: { path: { type: 'string' } } };
const tools = [
  { name: 'host/agent/read', risk: 'safe', delta: {}, parameters },
  { name: 'host/agent/write', risk: 'mutating', delta: {}, parameters },
  { name: 'mcp/files/read', risk: 'safe', delta: {}, parameters },
];

/** The built package with default settings: the access log and metrics are on. */
export function postern({ folder, port, backend, origin, fence, key, audience, guarded, more }) {
  const identities = {
    key: { keys: [{ id: 'human:bench', token: key }] },
    validate: { validate: { url: backend } },
    jwt: { jwt: [{ issuer: backend, audience, jwks_url: `${backend}/jwks` }] },
  };
  const guard = {
    guard: { policy: 'policy.toml', hic_aware: true, hold_ms: 0 },
    route: [{ match: 'POST /tools/{name}', tool: 'host/agent/{name}' }],
    mcp: [{ name: 'files', path: '/mcp', upstream: { url: `${backend}/mcp` } }],
  };
  const settings = {
    listen: `127.0.0.1:${port}`,
    upstream: { url: backend },
    cors: { origins: [origin] },
    identity: identities[fence],
    ...(guarded && guard),
    ...more,
  };
  writeFileSync(join(folder, 'postern.toml'), stringify(settings));
  writeFileSync(join(folder, 'policy.toml'), stringify({ policy: { version: 2, tool: tools } }));
  // Node's own flags, such as --cpu-prof, go through to the gateway.
  return [
    process.execPath,
    ...process.execArgv,
    bin,
    'serve',
    '--config',
    join(folder, 'postern.toml'),
  ];
}
