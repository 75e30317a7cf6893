import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { onCleanup } from './cleanup.js';

/** A loopback server that lasts for the current test. */
export async function startServer(handler, server = createServer()) {
  server.on('request', handler).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const close = () => new Promise((resolve) => server.close(resolve).closeAllConnections());
  onCleanup(close);
  return { server, url: `http://127.0.0.1:${server.address().port}`, close };
}

export function sendJson(res, value, status = 200) {
  res.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(value));
}

/** A server that keeps each request in `requests` before `reply` answers it. */
export async function startRecorder(reply = (_request, res) => sendJson(res, { ok: true })) {
  const requests = [];
  const started = await startServer(async (req, res) => {
    const body = await buffer(req).then(String, () => undefined);
    const request = { method: req.method, url: req.url, headers: req.headers, body };
    requests.push(request);
    await reply(request, res);
  });
  return { ...started, requests };
}

/** A loopback URL where nothing listens. */
export async function closedUrl() {
  const { url, close } = await startServer(() => {});
  await close();
  return url;
}
