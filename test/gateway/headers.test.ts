import request from 'supertest';
import { bearer, startFenced } from './support.js';

const TRACE_ID = '4bf92f3577b34da6a3ce929d0e0e4736';

describe("helmet's headers", () => {
  test.each(['/_postern/health', '/refused'])("are on the gateway's own %s", async (path) => {
    const { server } = await startFenced();
    const { headers } = await request(server).get(path);
    expect(headers).toMatchObject({
      'content-security-policy': expect.stringContaining("default-src 'self'"),
      'cross-origin-resource-policy': 'same-origin',
      'strict-transport-security': expect.stringContaining('max-age='),
      'x-content-type-options': 'nosniff',
    });
    expect(headers['x-powered-by']).toBeUndefined();
  });

  test.each(["script-src 'unsafe-inline'", undefined])(
    'leave a proxied page with its own policy: %s',
    async (policy) => {
      const { server } = await startFenced({}, (_request, res) => {
        if (policy) res.setHeader('content-security-policy', policy);
        res.writeHead(200, { 'content-type': 'text/html', 'x-frame-options': 'DENY' }).end();
      });
      const { headers } = await request(server).get('/').set(bearer());
      expect(headers['content-security-policy']).toBe(policy);
      expect(headers).toMatchObject({
        'x-frame-options': 'DENY',
        'x-content-type-options': 'nosniff',
      });
    },
  );
});

test.each([
  ['balancer-17', /^balancer-17$/],
  ['"><b>', /^[\da-f-]{36}$/],
  ['a'.repeat(129), /^[\da-f-]{36}$/],
])('one request id is in the answer, the upstream and the log: %#', async (sent, expected) => {
  const { server, upstream, logged } = await startFenced();
  const { headers } = await request(server)
    .get('/')
    .set({ ...bearer(), 'x-request-id': sent });
  const id = headers['x-request-id'];
  expect(id).toMatch(expected);
  expect(upstream.requests[0].headers['x-request-id']).toBe(id);
  expect(await logged((line) => line.path === '/')).toMatchObject({ requestId: id });
});

test.each([
  [`00-${TRACE_ID}-00f067aa0ba902b7-01`, TRACE_ID],
  [`01-${TRACE_ID}-00f067aa0ba902b7-01-later`, TRACE_ID],
  [`00-${TRACE_ID}-00f067aa0ba902b7-01-later`, undefined],
  [`ff-${TRACE_ID}-00f067aa0ba902b7-01`, undefined],
  [`00-${'0'.repeat(32)}-00f067aa0ba902b7-01`, undefined],
  [`00-${TRACE_ID}-${'0'.repeat(16)}-01`, undefined],
])('traceparent %s is logged as %s', async (traceparent, traceId) => {
  const { server, logged } = await startFenced();
  await request(server)
    .get('/')
    .set({ ...bearer(), traceparent });
  expect((await logged((line) => line.path === '/')).traceId).toBe(traceId);
});
