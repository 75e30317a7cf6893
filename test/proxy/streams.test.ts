import { setTimeout as sleep } from 'node:timers/promises';
import { startMockAuth } from '../../src/testing/index.js';
import { onCleanup } from '../support/cleanup.js';
import { sendJson, startRecorder, startServer } from '../support/servers.js';
import { eventStream, follow, lastEventOf, nextRequest, startProxy } from './support.js';

async function openStream({ settings = {}, head = eventStream, ...options } = {}) {
  const upstream = await startServer((_, res) => res.writeHead(200, head).flushHeaders());
  const gateway = await startProxy(upstream, settings);
  const [source, res] = await Promise.all([
    nextRequest(upstream),
    gateway.open('GET /events', options),
  ]);
  return { ...gateway, source, res, stream: follow(res) };
}

test('the head and each event arrive at once, though the caller accepts gzip', async () => {
  const { source, stream, res } = await openStream({ headers: { 'accept-encoding': 'gzip' } });
  expect(res.headers['content-encoding']).toBeUndefined();
  for (const n of [1, 2, 3]) {
    source.res.write(`data: ${n}\n\n`);
    await stream.until(`data: ${n}\n\n`);
  }
  source.res.end();
  expect(await stream.closed).toEqual({
    text: 'data: 1\n\ndata: 2\n\ndata: 3\n\n',
    complete: true,
  });
});

test('a healthy stream outlasts every time-out', async () => {
  const upstream = { connect_timeout_ms: 1000, headers_timeout_ms: 1000, idle_timeout_ms: 1500 };
  const { source, stream } = await openStream({
    settings: { upstream, identity: { recheck_ms: 50 } },
  });
  for (let beats = 0; beats < 30; beats++) await sleep(100, source.res.write(':\n\n'));
  source.res.end('data: done\n\n');
  expect(await stream.closed).toEqual({
    text: `${':\n\n'.repeat(30)}data: done\n\n`,
    complete: true,
  });
});

describe('when the upstream fails mid-stream', () => {
  async function failAfter(parts, head = eventStream) {
    const { source, stream } = await openStream({ head });
    for (const [index, part] of parts.entries()) {
      source.res.write(part);
      await stream.until(parts.slice(0, index + 1).join(''));
    }
    source.res.destroy();
    return stream.closed;
  }

  test.each([[[]], [['data: 1\n\n']], [['data: 1\r\n\r', '\n']], [['data: 1\n\n', ': ping\n']]])(
    'a last event follows %j',
    async (parts) => {
      const { text, complete } = await failAfter(parts);
      expect(lastEventOf(text)).toMatchObject({ status: 502, error: 'upstream_unavailable' });
      expect(complete).toBe(true);
    },
  );

  test.each([
    ['half a line', 'data: 1', eventStream],
    ['half an event', 'data: 1\r\n', eventStream],
    ['an encoded stream', 'x\n\n', { ...eventStream, 'content-encoding': 'gzip' }],
    ['a stream of known length', 'x\n\n', { ...eventStream, 'content-length': 1000 }],
    ['another type', '{}\n\n', { 'content-type': 'application/x-ndjson' }],
  ])('%s is cut with nothing added', async (_, text, head) => {
    expect(await failAfter([text], head)).toEqual({ text, complete: false });
  });

  test('silence ends it too', async () => {
    const { stream } = await openStream({ settings: { upstream: { idle_timeout_ms: 50 } } });
    expect(lastEventOf((await stream.closed).text).error).toBe('upstream_timeout');
  });
});

describe('an open stream is checked again', () => {
  const identityAt = ({ url }) => ({ recheck_ms: 50, validate: { url } });

  test('and ends, upstream too, when its token is revoked', async () => {
    const auth = await startMockAuth({ tokens: { t: { user_id: 1 } } });
    onCleanup(auth.close);
    const { stream, source, logged } = await openStream({
      as: 't',
      settings: { identity: identityAt(auth) },
    });
    auth.revoke('t');
    expect(lastEventOf((await stream.closed).text)).toMatchObject({
      status: 401,
      error: 'invalid_token',
    });
    await source.closed;
    expect(await logged(({ path }) => path === '/events')).toMatchObject({
      error: 'invalid_token',
    });
  });

  test.each([
    [[200, 200, 401], 'invalid_token'],
    [[200, 500, 200, 500, 200, 500, 500], 'auth_unavailable'],
  ])('and ends at the last of the answers %j', async (statuses, error) => {
    const auth = await startRecorder((_, res) =>
      sendJson(res, { user_id: 1 }, statuses[auth.requests.length - 1]),
    );
    const { stream } = await openStream({ as: 't', settings: { identity: identityAt(auth) } });
    expect(lastEventOf((await stream.closed).text).error).toBe(error);
    expect(auth.requests).toHaveLength(statuses.length);
  });

  test('and ends when its token expires, long before the next check', async () => {
    const upstream = await startServer((_, res) => res.writeHead(200, eventStream).flushHeaders());
    const { call, open } = await startProxy(
      upstream,
      {
        route: [{ match: 'POST /tail', tool: 'tail' }],
        guard: { agent_token_ttl_ms: 2000 },
        identity: { recheck_ms: 600_000 },
      },
      { policy: '[policy]\nversion = 2\n[[policy.tool]]\nname = "tail"\nrisk = "safe"' },
    );
    const { agentToken } = (await call('POST /_postern/sessions', { json: {} })).body;
    const { text } = await follow(await open('POST /tail', { as: agentToken })).closed;
    expect(lastEventOf(text).error).toBe('invalid_token');
  });

  test('also when a ticket opened it', async () => {
    const auth = await startMockAuth({ tokens: { t: { user_id: 1 } } });
    onCleanup(auth.close);
    const upstream = await startRecorder((_, res) =>
      res.writeHead(200, eventStream).flushHeaders(),
    );
    const { call, open } = await startProxy(upstream, { identity: identityAt(auth) });
    const { ticket } = (
      await call('POST /_postern/tickets', { as: 't', json: { path: '/events' } })
    ).body;
    const stream = follow(await open(`GET /events?a=1&postern_ticket=${ticket}`, { as: null }));
    auth.revoke('t');
    expect(lastEventOf((await stream.closed).text).error).toBe('invalid_token');
    expect(upstream.requests).toMatchObject([{ url: '/events?a=1' }]);
  });
});

test('of many streams, revoking some ends those and no others', async () => {
  const names = ['a', 'b', 'c', 'd', 'e'];
  const auth = await startMockAuth({
    tokens: Object.fromEntries(names.map((name) => [name, { user_id: name }])),
  });
  onCleanup(auth.close);
  const upstream = await startServer((_, res) => res.writeHead(200, eventStream).flushHeaders());
  const { open, call } = await startProxy(upstream, {
    identity: { recheck_ms: 50, validate: { url: auth.url } },
  });
  const streams = {};
  for (const as of names) streams[as] = follow(await open('GET /', { as }));

  for (const [index, name] of ['b', 'e', 'a', 'c', 'd'].entries()) {
    auth.revoke(name);
    await streams[name].closed;
    expect((await call('GET /_postern/metrics')).text).toContain(`open_streams ${4 - index}\n`);
  }
});

test('a stream is counted while it is open, and told of a shutdown', async () => {
  const { call, stream, gateway } = await openStream();
  expect((await call('GET /_postern/metrics')).text).toMatch(/open_streams 1\n/);
  await gateway.close();
  expect(lastEventOf((await stream.closed).text).error).toBe('shutting_down');
});
