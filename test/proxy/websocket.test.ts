import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { WebSocket, WebSocketServer } from 'ws';
import { startMockAuth } from '../../src/testing/index.js';
import { onCleanup } from '../support/cleanup.js';
import { startRecorder } from '../support/servers.js';
import { openSocket } from '../support/sockets.js';
import { startProxy } from './support.js';

const listed = 'https://app.example.com';

async function setUp(settings = {}) {
  const upstream = await startRecorder();
  const peers = [];
  new WebSocketServer({ server: upstream.server, path: '/ws' }).on('connection', (peer, req) => {
    peers.push({ peer, req });
    onCleanup(() => peer.terminate());
    peer.send('hello');
    peer.on('message', (data) => peer.send(data));
  });
  const gateway = await startProxy(upstream, { cors: { origins: [listed] }, ...settings });

  /** Resolves at the upstream's greeting, or at a refusal. */
  const dial = (path = '/ws', { as = 'ada', ...options } = {}) => {
    const headers = as ? { authorization: `Bearer ${as}` } : {};
    const socket = new WebSocket(gateway.url + path, ['chat'], { headers, ...options });
    onCleanup(() => socket.on('error', () => {}).terminate());
    const closed = new Promise((resolve) =>
      socket.on('close', (code, why) => resolve([code, String(why)])),
    );
    return Promise.race([
      once(socket, 'message').then(() => ({ status: 101, socket, closed })),
      once(socket, 'unexpected-response').then(([, res]) => ({ status: res.statusCode })),
    ]);
  };
  return { ...gateway, upstream, peers, dial };
}

async function echo(socket, size) {
  const sent = randomBytes(size);
  socket.send(sent);
  return sent.equals((await once(socket, 'message'))[0]);
}

test('messages, the subprotocol, the identity and the close pass through', async () => {
  const { dial, peers, logged } = await setUp();
  const { socket, closed } = await dial();
  expect(socket.protocol).toBe('chat');
  expect(await echo(socket, 3_000_000)).toBe(true);
  expect(peers[0].req.headers['x-postern-user']).toBe('human:ada');
  expect(peers[0].req.headers.authorization).toBeUndefined();

  peers[0].peer.close(4000, 'bye');
  expect(await closed).toEqual([4000, 'bye']);
  expect(await logged(({ path }) => path === '/ws')).toMatchObject({ status: 101 });
});

test('when either side vanishes, so does the other', async () => {
  const { dial, peers } = await setUp();
  (await dial()).socket.terminate();
  expect((await once(peers[0].peer, 'close'))[0]).toBe(1006);
  const { closed } = await dial();
  peers[1].peer.terminate();
  expect(await closed).toEqual([1006, '']);
});

test('a handshake meets the fence, the routes and the origin list', async () => {
  const { dial, peers, url } = await setUp({ route: [{ match: 'GET /ws', roles: ['member'] }] });
  expect((await dial('/ws', { as: null })).status).toBe(401);
  expect((await dial('/WS/', { as: 'bot' })).status).toBe(403);
  expect((await dial('/ws', { origin: 'https://other.example.com' })).status).toBe(403);
  expect((await dial('/ws', { origin: 'null' })).status).toBe(403);
  expect(peers).toEqual([]);
  expect((await dial('/ws', { origin: listed })).status).toBe(101);
  expect((await dial('/ws', { origin: url })).status).toBe(101);
});

test("the upstream's own refusal is passed on", async () => {
  expect((await (await setUp()).dial('/other')).status).toBe(400);
});

test('a ticket opens a socket, which is closed between frames once the token is revoked', async () => {
  const auth = await startMockAuth({ tokens: { t: { user_id: 1 } } });
  onCleanup(auth.close);
  const { dial, call, peers } = await setUp({
    identity: { recheck_ms: 50, validate: { url: auth.url } },
  });
  const { ticket } = (await call('POST /_postern/tickets', { as: 't', json: { path: '/ws' } }))
    .body;
  const { socket, closed } = await dial(`/ws?postern_ticket=${ticket}`, { as: null });
  for (const size of [0, 125, 126, 65_535, 65_536]) expect(await echo(socket, size)).toBe(true);

  const peerClosed = once(peers[0].peer, 'close');
  auth.revoke('t');
  expect(await closed).toEqual([1008, 'invalid_token']);
  await peerClosed;
  expect(peers[0].req.url).toBe('/ws');
});

describe('on a bare connection', () => {
  const head = 'HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer ada\r\n';
  const handshake = `GET /plain ${head}Connection: Upgrade\r\nUpgrade: websocket\r\n\r\n`;

  test('another upgrade is served as plain HTTP, body and all, and the connection serves on', async () => {
    const upstream = await startRecorder(({ body }, res) => res.end(`got ${body}.`));
    const { socket, received } = await openSocket((await startProxy(upstream)).url);
    const h2c = 'Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AA\r\n';
    socket.write(`POST / ${head}${h2c}Content-Length: 3\r\n\r\none`);
    await received(/got one\./);
    socket.write(`POST / ${head}${h2c}Transfer-Encoding: chunked\r\n\r\n3\r\ntwo\r\n0\r\n\r\n`);
    await received(/got two\./);
    expect(JSON.stringify(upstream.requests)).not.toMatch(/upgrade|http2/i);
  });

  test('what follows a handshake that the upstream ignores never reaches it', async () => {
    const upstream = await startRecorder();
    const { socket, closed } = await openSocket((await startProxy(upstream)).url);
    socket.write(`${handshake}GET /smuggled ${head}\r\n`);
    expect(await closed).toMatch(/^HTTP\/1.1 200/);
    expect(upstream.requests).toMatchObject([{ url: '/plain' }]);
  });

  test('a handshake behind an unanswered request drops the connection, and nothing else', async () => {
    const { url, call } = await startProxy(await startRecorder());
    const { socket, closed } = await openSocket(url);
    socket.write(`GET /first ${head}\r\n${handshake}`);
    await closed;
    expect((await call('GET /')).status).toBe(200);
  });
});
