import request from 'supertest';
import { startGateway } from '../support/gateway.js';
import { openSocket, rawHead } from '../support/sockets.js';
import { bearer, KEY, startFenced } from './support.js';

const WHOLE_PROBLEM = /"requestId":"[^"]+"}/;

test('a refusal is a problem document', async () => {
  const { server } = await startFenced();
  const { body, headers } = await request(server)
    .get('/')
    .expect(401)
    .expect('content-type', 'application/problem+json')
    .expect('www-authenticate', /^Bearer/);
  expect(body).toEqual({
    status: 401,
    title: 'Unauthorized',
    detail: expect.any(String),
    error: 'missing_credentials',
    requestId: headers['x-request-id'],
  });
});

test('with no verifier the gateway starts, says so, and admits nobody', async () => {
  const { server, logs } = await startGateway();
  expect(logs).toContainEqual(
    expect.objectContaining({ level: 'warn', msg: expect.stringContaining('POSTERN_TOKEN') }),
  );
  const { body } = await request(server).get('/').set(bearer()).expect(503);
  expect(body.error).toBe('auth_unconfigured');
  await request(server).get('/_postern/health').expect(200);
});

test.each([
  ['no HTTP at all', 'hello\r\n\r\n', 400, 'bad_request'],
  ['no Host', rawHead('GET / HTTP/1.1'), 400, 'bad_request'],
  ['a URL that cannot be read', rawHead('GET http://[/ HTTP/1.1', 'Host: a'), 400, 'bad_request'],
  ['a tunnel', rawHead('CONNECT gateway:1 HTTP/1.1', 'Host: a'), 400, 'bad_request'],
  [
    'two lengths',
    rawHead('POST / HTTP/1.1', 'Host: a', 'Content-Length: 1', 'Transfer-Encoding: chunked'),
    400,
    'bad_request',
  ],
  [
    'headers of 33 KiB',
    rawHead('GET / HTTP/1.1', `A: ${'a'.repeat(33 * 1024)}`),
    431,
    'headers_too_large',
  ],
  [
    'headers of 4 MiB',
    rawHead('GET / HTTP/1.1', `A: ${'a'.repeat(4 << 20)}`),
    431,
    'headers_too_large',
  ],
])('so is the answer to %s', async (_name, sent, status, error) => {
  const { url, logged, upstream } = await startFenced();
  const { socket, received } = await openSocket(url);
  socket.write(sent);

  const [headers, body] = (await received(WHOLE_PROBLEM)).split('\r\n\r\n');
  expect(headers).toContain(`HTTP/1.1 ${status}`);
  expect(headers).toContain('application/problem+json');
  const { requestId, ...problem } = JSON.parse(body);
  expect(problem).toMatchObject({ status, error });
  expect(await logged((line) => line.requestId === requestId)).toMatchObject({ status, error });
  expect(upstream.requests).toEqual([]);
});

test('headers of 31 KiB pass', async () => {
  const { server } = await startFenced();
  await request(server)
    .get('/_postern/whoami')
    .set({ ...bearer(), filler: 'a'.repeat(31 * 1024) })
    .expect(200);
});

test('slow headers are cut, and an upload that outlasts them is not', async () => {
  const { url, upstream } = await startFenced({ limits: { header_timeout_ms: 300 } });
  const upload = await openSocket(url);
  upload.socket.write(
    `${rawHead('POST / HTTP/1.1', 'Host: a', `X-API-Key: ${KEY}`, 'Content-Length: 2')}a`,
  );
  const slow = await openSocket(url);
  slow.socket.write('GET / HTTP/1.1\r\nHost: a\r\n');

  expect(await slow.closed).toMatch(/^HTTP\/1.1 408.*header_timeout_ms/s);
  upload.socket.write('b');
  await upload.received(/^HTTP\/1.1 200/);
  expect(upstream.requests).toMatchObject([{ body: 'ab' }]);
});

test.each(['Content-Length: 1000000000', 'Transfer-Encoding: chunked'])(
  'a refusal does not wait for a body of %s',
  async (framing) => {
    const { url } = await startFenced();
    const { socket, closed } = await openSocket(url);
    socket.write(rawHead('POST / HTTP/1.1', 'Host: a', framing));
    expect(await closed).toMatch(/^HTTP\/1.1 401.*missing_credentials/s);
  },
);

test('a caller who reads only after sending 8 MiB still sees why', async () => {
  const { url } = await startFenced();
  const { socket, received } = await openSocket(url);
  socket.pause().write(rawHead('POST / HTTP/1.1', 'Host: a', `Content-Length: ${8 << 20}`));
  await new Promise((resolve) => socket.write(Buffer.alloc(8 << 20), resolve));
  socket.resume();
  expect(await received(WHOLE_PROBLEM)).toMatch(/^HTTP\/1.1 401/);
});

test('a refused caller is not invited to send its body', async () => {
  const { url } = await startFenced();
  const firstLine = async (key) => {
    const { socket, received } = await openSocket(url);
    socket.write(
      rawHead(
        'POST / HTTP/1.1',
        'Host: a',
        `X-API-Key: ${key}`,
        'Content-Length: 5',
        'Expect: 100-continue',
      ),
    );
    return (await received(/\r\n/)).split('\r\n')[0];
  };
  expect(await firstLine('wrong')).toBe('HTTP/1.1 401 Unauthorized');
  expect(await firstLine(KEY)).toBe('HTTP/1.1 100 Continue');
});

test('a refused caller who hangs up within its body is logged once', async () => {
  const { url, gateway, logs } = await startFenced();
  const { socket, received, closed } = await openSocket(url);
  socket.write(rawHead('POST / HTTP/1.1', 'Host: a', 'Content-Length: 5'));
  await received(WHOLE_PROBLEM);
  socket.end();
  await closed;
  await gateway.close();
  expect(logs.filter((line) => line.requestId)).toMatchObject([{ status: 401 }]);
});

test('a listed origin can read that its headers are over the limit', async () => {
  const origin = 'https://app.example.com';
  const { url, upstream } = await startFenced({
    cors: { origins: [origin] },
    limits: { header_bytes: 4096 },
  });
  const withToken = (bytes) =>
    request(url)
      .get('/')
      .set({ origin, 'x-api-key': 'a'.repeat(bytes), ...bearer() });

  await withToken(3800).expect(200);
  const { body } = await withToken(4096).expect(431).expect('access-control-allow-origin', origin);
  expect(body).toMatchObject({ error: 'headers_too_large', detail: expect.stringMatching(/4096/) });
  await request(url)
    .get(`/?${'a'.repeat(4096)}`)
    .set(bearer())
    .expect(431);
  expect(upstream.requests).toHaveLength(1);
});
