import { createLocalJWKSet, jwtVerify } from 'jose';
import { startRecorder } from '../support/servers.js';
import { startProxy } from './support.js';

const origin = 'https://app.example.com';

describe('the upstream', () => {
  async function seen(options = {}, settings = {}) {
    const upstream = await startRecorder();
    const gateway = await startProxy(upstream, settings);
    const answer = await gateway.call('GET /', options);
    return { ...gateway, answer, upstream, headers: upstream.requests[0].headers };
  }

  test('learns who calls, and never with what', async () => {
    const { headers, answer, url, upstream } = await seen({
      headers: { 'x-api-key': 'ada', cookie: 'a=1', 'x-other': 'kept' },
    });
    expect(headers).toEqual({
      host: new URL(upstream.url).host,
      connection: 'keep-alive',
      cookie: 'a=1',
      'x-other': 'kept',
      'x-request-id': answer.headers['x-request-id'],
      'x-forwarded-for': '127.0.0.1',
      'x-forwarded-host': new URL(url).host,
      'x-forwarded-proto': 'http',
      'x-postern-user': 'human:ada',
      'x-postern-verifier': 'static',
      'x-postern-email': 'ada@example.com',
      'x-postern-roles': 'member',
      'x-postern-actor': 'human',
    });
  });

  test('gets an identity that decodes to what was verified', async () => {
    const key = { id: 'zoë 100%', token: 'ada', roles: ['a,b', '管理'] };
    const { headers } = await seen({}, { identity: { keys: [key] } });
    expect(headers['x-postern-user']).toBe('zo%C3%AB 100%25');
    expect(headers['x-postern-roles'].split(',').map(decodeURIComponent)).toEqual(key.roles);
  });

  test.each([true, false])(
    "never sees a caller's own identity header (public: %s)",
    async (isPublic) => {
      const names = ['X-Postern-User', 'x_postern_user', 'X-Postern_Roles', 'x.postern.actor']
        .concat(['X-Postern-Assertion', 'X-Postern-Agent-Token', 'X-Postern-Other', 'X-Real-IP'])
        .concat([
          'X-Forwarded-For',
          'X_Forwarded_Host',
          'X-Forwarded-User',
          'Forwarded',
          'X_API_Key',
        ]);
      const sent = Object.fromEntries([...names, 'x-control'].map((name) => [name, 'forged']));
      const { headers } = await seen(
        { headers: sent },
        { route: [{ match: '/', public: isPublic }] },
      );
      expect(Object.keys(headers).filter((name) => headers[name].includes('forged'))).toEqual([
        'x-control',
      ]);
      expect(headers.authorization).toBeUndefined();
    },
  );

  test("sees no hop-by-hop header, and Connection cannot remove the gateway's own", async () => {
    const { headers } = await seen({
      headers: {
        connection: 'X-Hop, X-Postern-User',
        'x-hop': '1',
        te: 'trailers',
        'keep-alive': '1',
      },
    });
    expect(Object.keys(headers).join()).not.toMatch(/x-hop|\bte\b|keep-alive/);
    expect(headers['x-postern-user']).toBe('human:ada');
  });

  test('hears what a trusted proxy says of the client, as far as it is trusted', async () => {
    const forwarded = {
      'x-forwarded-for': '192.0.2.1, 203.0.113.7',
      'x-forwarded-proto': 'https',
      'x-forwarded-host': 'api.example.com',
      'x-forwarded-port': '443',
    };
    const { headers } = await seen({ headers: forwarded }, { trust_proxy: ['127.0.0.1'] });
    expect(headers).toMatchObject({ ...forwarded, 'x-forwarded-for': '203.0.113.7, 127.0.0.1' });
  });

  test('gets a traceparent only if it is well formed', async () => {
    const traceparent = `00-${'a'.repeat(32)}-${'b'.repeat(16)}-01`;
    expect((await seen({ headers: { traceparent } })).headers.traceparent).toBe(traceparent);
    expect((await seen({ headers: { traceparent: 'x' } })).headers.traceparent).toBeUndefined();
  });

  test("gets its own credential in place of the caller's", async () => {
    const own = { Authorization: 'Basic own', 'X-Tenant': 'ours' };
    const { headers } = await seen(
      { headers: { 'x-tenant': 'theirs' } },
      { upstream: { headers: own } },
    );
    expect(headers).toMatchObject({ authorization: 'Basic own', 'x-tenant': 'ours' });
  });

  test('can check an assertion against the published keys', async () => {
    const { headers, call, upstream } = await seen({}, { upstream: { assertion: true } });
    const keys = createLocalJWKSet((await call('GET /_postern/jwks.json')).body);
    const { payload } = await jwtVerify(headers['x-postern-assertion'], keys, {
      audience: upstream.url,
    });
    expect(payload).toMatchObject({ sub: 'human:ada', roles: ['member'] });
  });

  test("gets an agent token when a session's owner names it, and only then", async () => {
    const upstream = await startRecorder();
    const { call } = await startProxy(upstream, {}, { policy: '[policy]\nversion = 2' });
    const { id } = (await call('POST /_postern/sessions', { json: {} })).body;
    const headers = { 'x-postern-session': id };
    expect((await call('GET /', { headers, as: 'bob' })).status).toBe(404);
    expect((await call('GET /', { headers, as: 'root' })).status).toBe(404);
    await call('GET /');
    await call('GET /', { headers });

    const [none, token] = upstream.requests.map(({ headers }) => headers['x-postern-agent-token']);
    expect(none).toBeUndefined();
    expect((await call('GET /_postern/sessions/default/messages', { as: token })).status).toBe(200);
    expect((await call('GET /', { as: token })).status).toBe(403);
  });
});

describe('the caller', () => {
  async function received(sent, options = {}, finish = (res) => res.end()) {
    const upstream = await startRecorder((_, res) => finish(res.writeHead(200, sent)));
    const { open } = await startProxy(upstream, { cors: { origins: [origin] } });
    return (await open('GET /', options)).headers;
  }

  test('gets two cookies, separate and unchanged', async () => {
    const cookies = ['a=1; Expires=Wed, 21 Oct 2037 07:28:00 GMT', 'b=2; HttpOnly'];
    expect((await received({ 'set-cookie': cookies }))['set-cookie']).toEqual(cookies);
  });

  test.each([
    ['of known length', 'Content-Length: 1', 'a'],
    ['that is empty', 'Content-Length: 0', ''],
    ['in chunks', 'Transfer-Encoding: chunked', '1\r\na\r\n0\r\n\r\n'],
    ['not yet begun', 'Transfer-Encoding: chunked', ''],
  ])("gets a header's bytes as they were, with a body %s", async (_, framing, body) => {
    const value = 'attachment; filename="caf\xc3\xa9"';
    const raw = `HTTP/1.1 200 OK\r\n${framing}\r\nContent-Disposition: ${value}\r\n\r\n${body}`;
    const headers = await received({}, {}, (res) => res.socket.write(raw, 'latin1'));
    expect(headers['content-disposition']).toBe(value);
  });

  test('hears of CORS from the allow-list alone', async () => {
    const sent = {
      'access-control-allow-origin': '*',
      'access-control-allow-credentials': 'true',
      'access-control-expose-headers': 'X-Total',
      vary: 'Accept-Encoding, Origin',
    };
    const listed = await received(sent, { headers: { origin } });
    expect(listed).toMatchObject({
      'access-control-allow-origin': origin,
      vary: 'Origin, Accept-Encoding',
    });
    expect(listed['access-control-expose-headers']).toMatch(/X-Request-Id.*X-Total/);
    expect(listed['access-control-allow-credentials']).toBeUndefined();

    const unlisted = await received(sent, { headers: { origin: 'https://other.example.com' } });
    expect(Object.keys(unlisted).join()).not.toContain('access-control');
  });

  test("gets a page under its own content security policy, or none; data under the gateway's", async () => {
    const csp = 'content-security-policy';
    const page = { 'content-type': 'text/html' };
    expect((await received({ ...page, [csp]: 'img-src *' }))[csp]).toBe('img-src *');
    expect(await received(page)).not.toHaveProperty(csp);
    expect(await received({ 'content-type': 'application/json' })).toMatchObject({
      [csp]: expect.stringContaining("default-src 'self'"),
      'x-content-type-options': 'nosniff',
    });
  });

  test("gets no hop-by-hop header, and the gateway's request id", async () => {
    const sent = { connection: 'x-hop', 'x-hop': '1', 'x-request-id': 'theirs' };
    const headers = await received(sent, { headers: { 'x-request-id': 'ours' } });
    expect(headers).not.toHaveProperty('x-hop');
    expect(headers['x-request-id']).toBe('ours');
  });
});

test.each([
  [{}, 200],
  [{ headers: { authorization: 'Basic c2VjcmV0' } }, 403],
  [{ assertion: true }, 403],
])('a TRACE, which echoes what an upstream with %j is sent, gets %i', async (own, status) => {
  const upstream = await startRecorder();
  const { call } = await startProxy(upstream, { upstream: { url: upstream.url, ...own } });
  expect((await call('TRACE /')).status).toBe(status);
  expect(upstream.requests).toHaveLength(status === 200 ? 1 : 0);
});
