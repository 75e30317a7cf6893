import { once } from 'node:events';
import { createClient } from '../../src/client/index.js';
import { sendJson, startRecorder } from '../support/servers.js';
import { collect, startEvents, startGuarded } from './support.js';

/** A server that gives its nth request the nth reply. */
async function scripted(...replies) {
  const { url, requests } = await startRecorder((_request, res) => replies.shift()(res));
  return { client: createClient({ url }), requests };
}

const ends = (text) => (res) => startEvents(res).end(`retry: 1\n${text}`);
const breaks = (text) => (res) =>
  startEvents(res).write(`retry: 1\n${text}`, () => res.socket.end());
const dataOf = async (events) => (await collect(events)).map(({ data }) => data);

test('events come whole, with a BOM, CRLF and characters split between chunks', async () => {
  const bytes = Buffer.from('\uFEFFevent: a\r\ndata: é\r\ndata: 😀\r\n\r\n: hi\n\ndata: b\n\n');
  const { client } = await scripted(async (res) => {
    startEvents(res);
    for (const byte of bytes) await new Promise((done) => res.write(Buffer.of(byte), done));
    res.end();
  });
  expect(await collect(client.stream('/'))).toEqual([
    { event: 'a', data: 'é\n😀' },
    { event: 'message', data: 'b' },
  ]);
});

test.each([
  ['breaks', breaks],
  ['ends', ends],
])('a GET that %s resumes from its last id', async (_how, stop) => {
  const { client, requests } = await scripted(
    stop('id: é1\ndata: a\n\ndata: b\n\nid: 2\ndata: half'),
    (res) => sendJson(res, {}, 503),
    ends('id: 2\ndata: c\n\n'),
    (res) => res.writeHead(204).end(),
  );
  expect(await dataOf(client.stream('/'))).toEqual(['a', 'b', 'c']);
  const ids = requests.map(({ headers }) => Buffer.from(headers['last-event-id'] ?? '', 'latin1'));
  expect(ids.map(String)).toEqual(['', 'é1', 'é1', '2']);
});

test('a GET without ids that ends is over', async () => {
  const { client, requests } = await scripted(ends('data: a\n\n'));
  expect(await dataOf(client.stream('/'))).toEqual(['a']);
  expect(requests).toHaveLength(1);
});

test.each([{ json: {} }, { method: 'post' }])('a POST is never repeated: %j', async (options) => {
  const { client, requests } = await scripted(
    breaks('id: 1\ndata: a\n\n'),
    ends('id: 1\ndata: a\n\n'),
  );
  await expect(collect(client.stream('/', options))).rejects.toMatchObject({ code: 'unreachable' });
  expect(await dataOf(client.stream('/', options))).toEqual(['a']);
  expect(requests).toHaveLength(2);
});

test.each([
  ['an outage at the start', [(res) => sendJson(res, {}, 503)], { status: 503 }],
  ['an answer that is no stream', [(res) => sendJson(res, {})], { code: 'unexpected_response' }],
  ['a 401 on reconnecting', [breaks(''), (res) => sendJson(res, {}, 401)], { signInAgain: true }],
  ['the last of its retries', [breaks(''), breaks(''), breaks('')], { tryLater: true }],
])('a GET fails at %s', async (_what, replies, error) => {
  const { client, requests } = await scripted(...replies);
  await expect(collect(client.stream('/', { retries: 2 }))).rejects.toMatchObject(error);
  expect(requests).toHaveLength(replies.length);
});

test('a connection that has gone silent is replaced', async () => {
  const { client } = await scripted(
    (res) => startEvents(res).write('retry: 1\n\n'),
    ends('data: a\n\n'),
  );
  const reasons = [];
  const onRetry = ({ message }) => reasons.push(message);
  expect(await dataOf(client.stream('/', { silenceMs: 1000, onRetry }))).toEqual(['a']);
  expect(reasons).toEqual(['The stream has gone silent.']);
});

test.each([
  ['leaving the loop', (events) => events.return(), { done: true }],
  [
    'an abort',
    (events, controller) => {
      const waiting = events.next();
      controller.abort();
      return waiting.catch((error) => error);
    },
    { name: 'AbortError' },
  ],
])('%s closes the connection', async (_what, stop, ending) => {
  let closed;
  const { client } = await scripted((res) => {
    closed = once(res, 'close');
    startEvents(res).write('data: a\n\n');
  });
  const controller = new AbortController();
  const events = client.stream('/', { signal: controller.signal });
  await events.next();

  expect(await stop(events, controller)).toMatchObject(ending);
  await closed;
});

test("the gateway's last event, when a token is revoked, becomes an error", async () => {
  const upstream = await startRecorder((_request, res) => startEvents(res).write('data: a\n\n'));
  const { ada, auth } = await startGuarded({
    upstream: { url: upstream.url },
    identity: { recheck_ms: 50 },
  });
  const events = ada.stream('/api/feed');
  expect((await events.next()).value.data).toBe('a');

  auth.revoke('ada');
  await expect(events.next()).rejects.toMatchObject({ code: 'invalid_token', signInAgain: true });
  expect(upstream.requests).toHaveLength(1);
});
