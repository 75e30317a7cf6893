import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { stringify } from 'smol-toml';
import request from 'supertest';
import { WebSocket, WebSocketServer } from 'ws';
import { createGateway } from '../../src/gateway.js';
import { bearer, holdRequest, KEY, OTHER_KEY, unlessHeld } from '../gateway/support.js';
import { makeCertificates } from '../support/certificates.js';
import { runCli, spawnCli } from '../support/cli.js';
import { tempFolder } from '../support/files.js';
import { basicPolicy } from '../support/guarded.js';
import { serve } from '../support/served.js';
import { startRecorder, startServer } from '../support/servers.js';

const withKey = (token, more = {}) =>
  stringify({
    listen: '127.0.0.1:0',
    workers: 2,
    identity: { keys: [{ id: 'a', token }] },
    ...more,
  });
const configOf = (text) =>
  join(tempFolder({ 'postern.toml': text, 'policy.toml': basicPolicy }), 'postern.toml');

/** Each request has a connection of its own, and connections go to the workers in turn. */
async function fromEach(url, path, token = KEY) {
  const answers = [];
  for (let n = 0; n < 4; n++) answers.push(await request(url).get(path).set(bearer(token)));
  return answers;
}
const distinct = (answers, read) => [...new Set(answers.map(read))];
const statuses = async (url, token) =>
  distinct(await fromEach(url, '/_postern/whoami', token), ({ status }) => status);

test('workers are one gateway: in keys, metrics, reloads, a death and the drain', async () => {
  const upstream = await startRecorder(unlessHeld);
  const more = { upstream: { url: upstream.url } };
  const config = configOf(withKey(KEY, more));
  const { url, child, printed, output, exited } = await serve(config);
  const workers = [...output.stdout.matchAll(/"pid":(\d+)/g)].map(([, pid]) => Number(pid));
  expect(workers).toHaveLength(2);

  const bodies = async (path, token) =>
    distinct(await fromEach(url, path, token), ({ status, text }) => `${status} ${text}`);
  const keySets = await bodies('/_postern/jwks.json');
  expect(keySets).toEqual([expect.stringContaining('"kid"')]);
  expect(await bodies('/_postern/console/host.json')).toEqual([
    expect.stringContaining('"gateway"'),
  ]);

  await fromEach(url, '/counted');
  const figures = async (pattern, token) =>
    distinct(await fromEach(url, '/_postern/metrics', token), ({ text }) => pattern.exec(text)[1]);
  const proxied = /requests_total\{[^}]*"unmatched"[^}]*\} (\d+)/;
  expect(await figures(proxied)).toEqual(['4']);

  writeFileSync(config, withKey(OTHER_KEY, more));
  child.kill('SIGHUP');
  await printed(/Reloaded/);
  expect([await statuses(url, KEY), await statuses(url, OTHER_KEY)]).toEqual([[401], [200]]);
  expect(await figures(/reloads_total\{outcome="applied"\} (\d+)/, OTHER_KEY)).toEqual(['1']);

  writeFileSync(config, withKey(KEY, { ...more, workers: 3 }));
  child.kill('SIGHUP');
  await printed(/workers: This cannot change/);

  // The new worker runs what is in force, and not what is on disk.
  process.kill(workers[0], 'SIGKILL');
  await printed(/A worker ended[^]*A worker has started/);
  expect([await statuses(url, KEY), await statuses(url, OTHER_KEY)]).toEqual([[401], [200]]);
  expect(await bodies('/_postern/jwks.json')).toEqual(keySets);
  expect(await figures(proxied, OTHER_KEY)).toEqual(['4']);

  writeFileSync(config, withKey(KEY, more));
  child.kill('SIGHUP');
  await printed(/Reloaded[^]*Reloaded/);
  const held = await holdRequest({ url, upstream });
  child.kill('SIGTERM');
  await printed(/Draining/);
  held.res.end('finished');
  expect(await (await held.answer).text()).toBe('finished');

  const { code, stdout, stderr } = await exited;
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  const lines = stdout.match(/.+/g).map((line) => JSON.parse(line));
  const count = (text) => lines.filter(({ msg }) => msg === text).length;
  expect(['Listening.', 'Reloaded.', 'Draining.'].map(count)).toEqual([1, 2, 1]);
  expect(lines.filter(({ route }) => route === 'unmatched')).toHaveLength(5);
}, 60_000);

test('workers serve TLS, WebSocket and metrics_listen, and --watch renews their certificate', async () => {
  const [first, renewed] = [await makeCertificates(), await makeCertificates('Another')];
  const upstream = await startRecorder();
  new WebSocketServer({ server: upstream.server }).on('connection', (peer) =>
    peer.on('message', (data) => peer.send(data)),
  );
  const { cert, key } = first.files;
  const more = { tls: { cert, key }, metrics_listen: '127.0.0.1:0', shutdown_grace_ms: 200 };
  const cwd = dirname(configOf(withKey(KEY, { ...more, upstream: { url: upstream.url } })));
  expect((await runCli(['doctor'], { cwd })).stdout).toContain('ok    workers: ');

  const { child, printed, exited } = spawnCli(['serve', '--watch'], { cwd });
  const [, metricsUrl] = await printed(/"metricsUrl":"([^"]+)"/);
  const [, url] = await printed(/"url":"([^"]+)"/);

  /** One for each worker, by a ticket that either of them made. */
  async function openSockets({ ca }) {
    const asked = request(url).post('/_postern/tickets').ca(ca).set(bearer());
    const { ticket } = (await asked.send({ path: '/ws' })).body;
    const sockets = [0, 1].map(() => new WebSocket(`${url}/ws?postern_ticket=${ticket}`, { ca }));
    await Promise.all(sockets.map((socket) => once(socket, 'open')));
    return sockets;
  }
  const sockets = await openSockets(first);

  writeFileSync(cert, renewed.cert);
  writeFileSync(key, renewed.key);
  await printed(/Reloaded/);
  await expect(openSockets(first)).rejects.toThrow(/certificate/);
  sockets.push(...(await openSockets(renewed)));
  for (const socket of sockets) {
    socket.send('still open');
    expect(String((await once(socket, 'message'))[0])).toBe('still open');
    await request(metricsUrl)
      .get('')
      .expect(/^postern_open_streams 4$/m);
  }

  child.kill('SIGTERM');
  const endings = await Promise.all(sockets.map((socket) => once(socket, 'close')));
  expect(endings.map(([code]) => code)).toEqual([1013, 1013, 1013, 1013]);
  expect(await exited).toMatchObject({ code: 0, stderr: '' });
}, 60_000);

test('a Node that cannot require an ES module serves too', async () => {
  const env = { NODE_OPTIONS: '--no-experimental-require-module' };
  const { url } = await serve(configOf(withKey(KEY)), { env });
  expect(await statuses(url, KEY)).toEqual([200]);
});

test.each(['listen', 'metrics_listen'])('a taken port in %s is reported once', async (key) => {
  const { host } = new URL((await startServer(() => {})).url);
  const config = configOf(withKey(KEY, { [key]: host }));
  const { code, stderr } = await runCli(['serve', '--config', config]);
  expect(code).toBe(2);
  expect(stderr).toMatch(new RegExp(`^postern: ${key}: Cannot listen on .* Something else.*\\n$`));
});

test.each([
  [
    {
      guard: { policy: 'policy.toml' },
      mcp: [{ name: 'files', path: '/mcp', command: ['server'] }],
    },
    ['store: Workers cannot share SQLite', 'command of the mount "files"'],
  ],
  [
    {
      workers: 'auto',
      upstream: { url: 'http://127.0.0.1:1' },
      limits: { requests_per_minute: 5 },
      route: [{ match: 'GET /a', requests_per_minute: 5, max_in_flight: 1 }],
    },
    ['limits.requests_per_minute', 'requests_per_minute of "GET /a"', 'max_in_flight of "GET /a"'],
  ],
])(
  'what workers cannot share is refused by name, and doctor says so: %#',
  async (settings, names) => {
    const config = configOf(withKey(KEY, settings));
    const { code, stderr } = await runCli(['serve'], { cwd: dirname(config) });
    expect(code).toBe(2);
    const { stdout } = await runCli(['doctor'], { cwd: dirname(config) });
    expect(stdout).toContain('FAIL  workers: ');
    for (const name of names) for (const said of [stderr, stdout]) expect(said).toContain(name);
  },
);

test('a gateway in a program of its own has no workers, and says so', async () => {
  await expect(createGateway({ workers: 2 })).rejects.toThrow('Only `postern serve` runs workers');
});
