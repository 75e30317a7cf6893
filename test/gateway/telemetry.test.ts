import { PassThrough } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import request from 'supertest';
import { batchedWriter } from '../../src/telemetry/batched-writer.js';
import { createMetrics } from '../../src/telemetry/metrics.js';
import { closedUrl } from '../support/servers.js';
import { openSocket } from '../support/sockets.js';
import { bearer, holdRequest, holdStream, KEY, startFenced, unlessHeld } from './support.js';

describe('the log', () => {
  test('has one line a request, with who asked and why it was refused', async () => {
    const { server, gateway, logs } = await startFenced({ upstream: { url: await closedUrl() } });
    await request(server).get('/_postern/whoami').set(bearer());
    await request(server).post('/b').set(bearer('wrong'));
    await request(server).get('/c').set(bearer());
    await gateway.close();

    expect(logs.filter((line) => line.requestId)).toMatchObject([
      { level: 'info', status: 200, user: 'human:ada', verifier: 'static', actor: 'human' },
      {
        method: 'POST',
        path: '/b',
        status: 401,
        error: 'invalid_token',
        reason: expect.any(String),
      },
      { level: 'warn', error: 'upstream_unavailable', reason: expect.stringMatching(/REFUSED/) },
    ]);
  });

  test('holds no credential, ticket or query', async () => {
    const { url, gateway, logs } = await startFenced();
    for (const [target, header] of [
      ['/a?key=secret', `Authorization: Bearer ${KEY}`],
      ['/a?postern_ticket=secret', 'Cookie: a=secret'],
      ['/../a?postern_ticket=secret', 'X-API-Key: secret'],
      ['/a#secret', 'Authorization: Basic secret'],
      ['http://user:secret@gateway/a?secret', 'Authorization: Bearer secret'],
      ['http://user:secret@[/a?secret', 'Authorization: Bearer secret'],
      ['/a?secret', 'Authorization : Bearer secret'],
    ]) {
      const { socket, received } = await openSocket(url);
      socket.write(`GET ${target} HTTP/1.1\r\nHost: gateway\r\n${header}\r\n\r\n`);
      await received(/\r\n\r\n/);
    }
    await gateway.close();

    expect(logs.filter((line) => line.requestId)).toHaveLength(7);
    expect(JSON.stringify(logs)).not.toMatch(new RegExp(`secret|${KEY}`));
  });

  test('tells of a caller who left', async () => {
    const started = await startFenced({}, unlessHeld);
    const leaving = new AbortController();
    const { answer } = await holdRequest(started, '/held?q=1', { signal: leaving.signal });
    leaving.abort();
    await expect(answer).rejects.toThrow();
    expect(await started.logged((line) => line.path === '/held')).toMatchObject({
      status: 499,
      aborted: true,
    });
  });

  test.each([
    [[], '127.0.0.1'],
    [['10.0.0.0/8'], '127.0.0.1'],
    [['loopback'], '203.0.113.7'],
  ])('with trust_proxy = %j, the client is %s', async (trust_proxy, client) => {
    const { server, logged } = await startFenced({ trust_proxy });
    await request(server).get('/').set('x-forwarded-for', '198.51.100.1, 203.0.113.7');
    expect(await logged((line) => line.path === '/')).toMatchObject({ client });
  });

  test('drops lines for a reader that has stalled, and then says how many', async () => {
    const output = new PassThrough();
    const writer = batchedWriter(output);
    for (let i = 0; i < 20; i++) {
      writer.write(`${'x'.repeat(1024 * 1024)}\n`);
      await nextTurn();
    }

    let text = '';
    output.on('data', (chunk) => (text += chunk));
    await writer.flushed();
    writer.write('last\n');
    await writer.flushed();
    await nextTurn();

    const lines = text.trimEnd().split('\n');
    expect(lines.pop()).toBe('last');
    const { dropped } = JSON.parse(lines.pop());
    expect(dropped).toBeGreaterThan(0);
    expect(dropped + lines.length).toBe(20);
  });
});

describe('metrics', () => {
  const scrape = async (server) =>
    (await request(server).get('/_postern/metrics').set(bearer()).expect(200)).text;

  test('count by route, never by what a caller typed', async () => {
    const started = await startFenced({ route: [{ match: '/projects/{id}' }] }, unlessHeld);
    const { server } = started;
    for (const id of ['typed-1', 'typed-2'])
      await request(server).get(`/projects/${id}`).set(bearer());
    await request(server).propfind('/typed-3');
    const stream = await holdStream(started);

    const text = await scrape(server);
    expect(text).toContain('_requests_total{route="/projects/{id}",method="GET",status="200"} 2');
    expect(text).toContain('_request_duration_seconds_count{route="/projects/{id}"} 2');
    expect(text).toContain('method="other",status="401"} 1');
    expect(text).toContain('postern_fence_total{outcome="admitted"} 2');
    expect(text).toContain('postern_fence_total{outcome="missing_credentials"} 1');
    expect(text).toContain('postern_open_streams 1');
    expect(text).not.toContain('typed');

    stream.res.end();
    await stream.text;
    expect(await scrape(server)).toContain('postern_open_streams 0');
  });

  test('survive a reading that fails', async () => {
    const metrics = createMetrics();
    metrics.observe('open_cards', () => Promise.reject(new Error('The store is down.')));
    expect(await metrics.render()).toMatch(/^postern_open_cards nan$/im);
  });
});
