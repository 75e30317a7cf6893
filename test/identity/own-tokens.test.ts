import request from 'supertest';
import { startRecorder } from '../support/servers.js';
import {
  ada,
  ADMITTED,
  controlDate,
  FORBIDDEN,
  outcomeOf,
  REJECTED,
  startFence,
  startMock,
} from './support.js';

const policy = `
[policy]
version = 2
[[policy.tool]]
name = "host/agent/look"
risk = "safe"
delta = {}
`;

async function startGuarded(settings = {}) {
  const mock = await startMock();
  const asserted = await startRecorder();
  const fence = await startFence(
    { validate: { url: mock.url } },
    {
      policy,
      route: [
        { match: 'GET /tools/{name}', tool: 'host/agent/{name}' },
        { match: 'GET /open', public: true },
        { match: '/asserted', upstream: { url: asserted.url, assertion: true } },
      ],
      mcp: [{ name: 'files', path: '/mcp', upstream: { url: asserted.url } }],
      ...settings,
    },
  );
  return {
    ...fence,
    mock,
    openSession: async () => (await fence.post('good', '/_postern/sessions').expect(201)).body,
    ticketFor: async (path) =>
      (await fence.post('good', '/_postern/tickets', { path })).body.ticket,
    async assertion() {
      await fence.get('good', '/asserted').expect(200);
      return asserted.requests.at(-1).headers['x-postern-assertion'];
    },
  };
}

/** The same token, with its last part altered. */
const forged = (token) =>
  token.replace(/\.(.)([^.]*)$/, (_, c, rest) => `.${c === 'A' ? 'B' : 'A'}${rest}`);

describe('an agent token', () => {
  test("is an agent's though its owner is human, and reaches tools alone", async () => {
    const { openSession, get, logOf } = await startGuarded();
    const { agentToken } = await openSession();
    const response = await get(agentToken, '/tools/look').expect(200);

    expect(await logOf(response)).toMatchObject({ user: 'human:ada', actor: 'agent' });
    for (const path of ['/api', '/_postern/sessions', '/_postern/approvals/pending']) {
      expect(outcomeOf(await get(agentToken, path))).toEqual(FORBIDDEN);
    }
  });

  test('ends with its session', async () => {
    const { openSession, get, url } = await startGuarded();
    const { id, agentToken } = await openSession();
    await get(agentToken, '/tools/look').expect(200);
    await request(url).delete(`/_postern/sessions/${id}`).set('x-api-key', 'good').expect(204);

    expect(outcomeOf(await get(agentToken, '/tools/look'))).toEqual(REJECTED);
  });

  test('ends when its time is up', async () => {
    const date = controlDate();
    const { openSession, get } = await startGuarded({ guard: { agent_token_ttl_ms: 1500 } });
    const { agentToken } = await openSession();
    date.pass(1499);
    await get(agentToken, '/tools/look').expect(200);
    date.pass(1);
    await get(agentToken, '/tools/look').expect(401);
  });
});

test('no other token of a gateway is a credential, and none is sent to validate', async () => {
  const { openSession, ticketFor, assertion, get, mock } = await startGuarded();
  const { agentToken } = await openSession();
  const tokens = [
    await ticketFor('/api'),
    await assertion(),
    forged(agentToken),
    `"${agentToken}"`,
    (await (await startGuarded()).openSession()).agentToken,
  ];
  for (const token of tokens) expect(outcomeOf(await get(token, '/tools/look'))).toEqual(REJECTED);
  expect(new Set(mock.requests.map(({ token }) => token))).toEqual(new Set(['good']));
});

test('tokens outlive a restart on the same store', async () => {
  const first = await startGuarded();
  const { agentToken } = await first.openSession();
  const ticket = await first.ticketFor('/api');
  await first.gateway.close();
  const { url, get } = await startGuarded({ store: first.settings.store });

  expect(outcomeOf(await get(agentToken, '/tools/look'))).toEqual(ADMITTED);
  expect(outcomeOf(await request(url).get(`/api?postern_ticket=${ticket}`))).toEqual(ADMITTED);
});

describe('a ticket', () => {
  test.each([
    ['/feed', 'get', '/feed', ADMITTED],
    ['/café', 'get', '/caf%C3%A9', ADMITTED],
    ['/feed', 'post', '/feed', REJECTED],
    ['/feed', 'delete', '/feed', REJECTED],
    ['/feed', 'get', '/feed/more', REJECTED],
    ['/feed', 'get', '/feeds', REJECTED],
    ['/feed', 'get', '/Feed', REJECTED],
    ['/a/b', 'get', '/a%2Fb', REJECTED],
    ['/tools/look', 'get', '/tools/look', REJECTED],
    ['/TOOLS/look/', 'get', '/TOOLS/look/', REJECTED],
    ['/mcp', 'get', '/mcp', REJECTED],
  ])('for %s, on %s %s, gets %j', async (issuedFor, method, path, outcome) => {
    const { url, ticketFor, upstream } = await startGuarded();
    const ticket = await ticketFor(issuedFor);

    expect(outcomeOf(await request(url)[method](`${path}?postern_ticket=${ticket}`))).toEqual(
      outcome,
    );
    expect(upstream.requests).toHaveLength(outcome === ADMITTED ? 1 : 0);
  });

  test('cannot ask the upstream to take its GET for another method', async () => {
    const { url, ticketFor, upstream } = await startGuarded();
    const path = `/feed?postern_ticket=${await ticketFor('/feed')}`;
    await request(url).get(`${path}&_method=DELETE`).expect(401);
    await request(url).get(path).set('x-http-method-override', 'DELETE').expect(401);
    await request(url).get(path).expect(200);
    expect(upstream.requests).toHaveLength(1);
  });

  test('reaches neither the upstream nor the log, and the rest of the query is kept', async () => {
    const { url, ticketFor, upstream, get, logOf, logs } = await startGuarded();
    const ticket = await ticketFor('/feed');
    await logOf(
      await request(url).get(`/feed?a=%2f+b&postern_ticket=${ticket}&my_postern_ticket=1`),
    );
    await logOf(await request(url).get(`/open?postern_ticket=${ticket}&postern_ticket=${ticket}`));
    await logOf(await get('good', `/other?postern_ticket=${ticket}`));

    expect(upstream.requests.map(({ url }) => url)).toEqual([
      '/feed?a=%2f+b&my_postern_ticket=1',
      '/open',
      '/other',
    ]);
    expect(JSON.stringify(logs)).not.toContain(ticket);
  });

  test('does not show the credential behind it', async () => {
    const { ticketFor } = await startGuarded();
    const parts = (await ticketFor('/feed')).split('.');
    expect(parts.map((part) => String(Buffer.from(part, 'base64url'))).join()).not.toContain(
      'good',
    );
  });

  test('fails once it is altered or expired, or its credential is revoked', async () => {
    const date = controlDate();
    const { url, ticketFor, mock, openSession } = await startGuarded();
    const use = async (ticket) =>
      outcomeOf(await request(url).get(`/feed?postern_ticket=${ticket}`));
    const ticket = await ticketFor('/feed');

    expect(await use(forged(ticket))).toEqual(REJECTED);
    expect(await use((await openSession()).agentToken)).toEqual(REJECTED);
    expect(await use('good')).toEqual(REJECTED);
    mock.revoke('good');
    expect(await use(ticket)).toEqual(REJECTED);
    mock.addTokens({ good: ada });
    expect(await use(ticket)).toEqual(ADMITTED);
    date.pass(60_000);
    expect(await use(ticket)).toEqual(REJECTED);
  });
});
