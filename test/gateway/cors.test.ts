import request from 'supertest';
import { closedUrl } from '../support/servers.js';
import { bearer, startFenced } from './support.js';

const APP = 'https://app.example.com';
const cors = { origins: [APP, 'https://*.preview.example.com', 'capacitor://localhost'] };

const preflight = (server, origin, method = 'POST') =>
  request(server).options('/chat').set({ origin, 'access-control-request-method': method });
const listOf = (header) => header.toLowerCase().split(/\s*,\s*/);
const corsHeadersOf = ({ headers }) =>
  Object.keys(headers).filter((h) => /^access-control/.test(h));

test('a preflight is answered before the fence, and a plain OPTIONS is fenced', async () => {
  const { server, upstream } = await startFenced({ cors });

  await preflight(server, APP).expect(204).expect('access-control-allow-origin', APP);
  const plain = () => request(server).options('/chat').set({ origin: APP });
  await plain().expect(401).expect('access-control-allow-origin', APP);
  expect(upstream.requests).toEqual([]);

  await plain().set(bearer()).expect(200);
  expect(upstream.requests).toMatchObject([{ method: 'OPTIONS' }]);
});

test.each([
  APP,
  'https://pr-1.preview.example.com',
  'https://a.b.preview.example.com',
  'capacitor://localhost',
])('%s may read', async (origin) => {
  const { server } = await startFenced({ cors });
  await request(server)
    .get('/')
    .set({ origin, ...bearer() })
    .expect('access-control-allow-origin', origin)
    .expect('cross-origin-resource-policy', 'cross-origin');
});

test.each([
  'http://app.example.com',
  'https://app.example.com:8443',
  'https://app.example.com.other.test',
  'https://appxexample.com',
  'https://preview.example.com',
  'https://.preview.example.com',
  'https://xpreview.example.com',
  'https://other.test/.preview.example.com',
  'https://*.preview.example.com',
  'null',
])('%s may not', async (origin) => {
  const { server, upstream } = await startFenced({ cors });
  expect(corsHeadersOf(await preflight(server, origin).expect(204))).toEqual([]);
  expect(upstream.requests).toEqual([]);

  const answer = await request(server)
    .get('/')
    .set({ origin, ...bearer() })
    .expect('vary', 'Origin');
  expect(corsHeadersOf(answer)).toEqual([]);
});

test('no origin is listed by default', async () => {
  const { server } = await startFenced();
  expect(corsHeadersOf(await preflight(server, APP).expect(204))).toEqual([]);
});

test.each([
  [401, '/', bearer('expired')],
  [400, '/a/..%2fb', bearer()],
  [404, '/_postern/nothing', bearer()],
  [502, '/', bearer()],
])('a listed origin can read a %d', async (status, path, sent) => {
  const { server } = await startFenced({ cors, upstream: { url: await closedUrl() } });
  const { headers } = await request(server)
    .get(path)
    .set({ origin: APP, ...sent })
    .expect(status)
    .expect('access-control-allow-origin', APP)
    .expect('vary', 'Origin');
  expect(listOf(headers['access-control-expose-headers'])).toEqual(
    expect.arrayContaining(['retry-after', 'x-request-id', 'www-authenticate', 'mcp-session-id']),
  );
});

test("only the allow-list speaks; the upstream's Vary and exposed headers are kept", async () => {
  const { server } = await startFenced({ cors }, (_request, res) =>
    res
      .writeHead(200, {
        'access-control-allow-origin': '*',
        'access-control-allow-credentials': 'true',
        'access-control-expose-headers': 'X-Total',
        vary: 'Accept-Encoding',
      })
      .end(),
  );
  const from = (origin) =>
    request(server)
      .get('/')
      .set({ origin, ...bearer() });

  const { headers } = await from(APP).expect('access-control-allow-origin', APP);
  expect(headers['access-control-allow-credentials']).toBeUndefined();
  expect(listOf(headers.vary).sort()).toEqual(['accept-encoding', 'origin']);
  expect(listOf(headers['access-control-expose-headers'])).toEqual(
    expect.arrayContaining(['x-total', 'x-request-id']),
  );
  expect(corsHeadersOf(await from('https://other.test'))).toEqual([]);
});

test.each(['DELETE', 'PROPFIND'])("a preflight allows MCP's headers, and %s", async (method) => {
  const { server } = await startFenced({ cors });
  const asked = 'authorization,content-type,last-event-id,mcp-protocol-version,mcp-session-id';
  const { headers } = await preflight(server, APP, method)
    .set('access-control-request-headers', asked)
    .expect('access-control-allow-headers', asked);
  expect(headers['access-control-allow-methods'].split(',')).toContain(method);
});

test('credentials = true lets cookies through', async () => {
  const { server } = await startFenced({ cors: { ...cors, credentials: true } });
  await preflight(server, APP).expect('access-control-allow-credentials', 'true');
});
