import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { freePort, LOAD_CORE, startPinned } from './processes.js';

const text = 'lorem ipsum '.repeat(84);

export const replies = {
  plain: JSON.stringify({ text }),
  mcp: JSON.stringify({ jsonrpc: '2.0', id: 1, result: { content: [{ type: 'text', text }] } }),
};

export function nginxCommand(folder, name, http) {
  const config = join(folder, `${name}.conf`);
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'];
  writeFileSync(
    config,
    `daemon off; master_process off; pid ${folder}/${name}.pid;
    events { worker_connections 4096; }
    http {
      ${temporary.map((kind) => `${kind}_temp_path ${folder}/${kind};`).join(' ')}
      keepalive_requests 1000000000;
      ${http}
    }`,
  );
  return ['nginx', '-e', 'stderr', '-c', config];
}

/** nginx as the upstream, the MCP server, the validate service and the issuer's key set. */
export async function startBackend(folder, keySet) {
  const port = await freePort();
  const command = nginxCommand(
    folder,
    'backend',
    `access_log off;
    default_type application/json;
    # Peers that cannot post a token forward the caller's header.
    map $request_method$http_authorization $anonymous { GET 1; }
    server {
      listen 127.0.0.1:${port};
      location = /v1/validate {
        if ($anonymous) { return 401; }
        return 200 '{"user_id":"u-1","email":"u-1@example.com","roles":["member"]}';
      }
      location = /jwks { return 200 '${JSON.stringify(keySet)}'; }
      location = /mcp { return 200 '${replies.mcp}'; }
      location / { return 200 '${replies.plain}'; }
    }`,
  );
  return startPinned(LOAD_CORE, command, {
    url: `http://127.0.0.1:${port}`,
    log: join(folder, 'backend.log'),
  });
}
