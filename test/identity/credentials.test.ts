import { createHash } from 'node:crypto';
import request from 'supertest';
import { ADMITTED, FORBIDDEN, outcomeOf, REJECTED, startFence, startMock } from './support.js';

const keys = [{ id: 'bot', token: 'right' }];
const MISSING = [401, 'missing_credentials'];

describe('the credential', () => {
  test.each([
    [{ authorization: 'Bearer right' }, ADMITTED],
    [{ authorization: 'bEaReR   right' }, ADMITTED],
    [{ 'x-api-key': 'right' }, ADMITTED],
    [{ authorization: 'Basic cmlnaHQ=', 'x-api-key': 'right' }, ADMITTED],
    [{ authorization: 'Bearer right', 'x-api-key': 'wrong' }, ADMITTED],
    [{ authorization: 'Bearer wrong', 'x-api-key': 'right' }, REJECTED],
    [{ authorization: 'Bearer', 'x-api-key': 'right' }, MISSING],
    [{ authorization: 'Bearer righ' }, REJECTED],
    [{ authorization: 'Bearer RIGHT' }, REJECTED],
    [{ authorization: 'Bearerright' }, MISSING],
    [{ authorization: 'right' }, MISSING],
    [{ 'x-api-key': '' }, MISSING],
    [{}, MISSING],
  ])('%j gets %j', async (headers, outcome) => {
    const { url, upstream } = await startFence({ keys });
    const response = await request(url).get('/api').set(headers);

    expect(outcomeOf(response)).toEqual(outcome);
    expect(upstream.requests).toHaveLength(response.ok ? 1 : 0);
    expect(/^Bearer/.test(response.headers['www-authenticate'] ?? '')).toBe(!response.ok);
  });

  test('reaches neither the upstream nor the log', async () => {
    const { get, upstream, logOf, logs } = await startFence({ keys });
    await logOf(await get('right').set('x-api-key', 'right'));
    await logOf(await get('right-but-longer'));

    expect(upstream.requests[0].headers['x-postern-user']).toBe('bot');
    expect(JSON.stringify([upstream.requests, logs])).not.toContain('right');
  });
});

test('with no verifier, only public routes are served', async () => {
  const route = [{ match: 'GET /open', public: true }];
  const { url, get, upstream } = await startFence({}, { route });

  expect(outcomeOf(await get('any'))).toEqual([503, 'auth_unconfigured']);
  expect(outcomeOf(await request(url).get('/api'))).toEqual([503, 'auth_unconfigured']);
  await request(url).get('/_postern/health').expect(200);
  await request(url).get('/open').expect(200);
  expect(upstream.requests.map(({ url }) => url)).toEqual(['/open']);
});

describe('static keys', () => {
  test('one that is kept as a hash admits the key, and not the hash', async () => {
    const sha256 = createHash('sha256').update('secret').digest('hex').toUpperCase();
    const { get } = await startFence({ keys: [{ id: 'bot', sha256 }] });

    expect(outcomeOf(await get('secret'))).toEqual(ADMITTED);
    expect(outcomeOf(await get(sha256.toLowerCase()))).toEqual(REJECTED);
  });

  test('each of 10,000 names its own holder', async () => {
    const many = Array.from({ length: 10_000 }, (_, i) => ({ id: `bot-${i}`, token: `key-${i}` }));
    const { whoami } = await startFence({ keys: many });
    for (const i of [0, 4321, 9999]) expect((await whoami(`key-${i}`)).id).toBe(`bot-${i}`);
  });

  test('are not sent to the validate service', async () => {
    const mock = await startMock();
    const { get } = await startFence({ keys, validate: { url: mock.url } });
    await get('right').expect(200);
    await get('good').expect(200);

    expect(mock.requests.map(({ token }) => token)).toEqual(['good']);
  });
});

describe('human or agent', () => {
  test.each([
    ['human:ada', [], 'human'],
    ['ada', ['member'], 'human'],
    ['ada', ['Member', 'approver', 'human'], 'agent'],
    ['Human:ada', [], 'agent'],
    [' human:ada', [], 'agent'],
    ['human', [], 'agent'],
    ['agent:human:ada', [], 'agent'],
    ['hum\u0430n:ada', [], 'agent'],
    ['human\uff1aada', [], 'agent'],
    ['\u200bhuman:ada', [], 'agent'],
  ])('%j with roles %j is: %s', async (user_id, roles, actor) => {
    const mock = await startMock({ t: { user_id, roles, actor: 'human' } });
    const { whoami } = await startFence({ human_roles: ['member'], validate: { url: mock.url } });

    expect(await whoami('t')).toMatchObject({ id: user_id, actor });
  });

  test("a caller's own identity headers change nothing, on any route", async () => {
    const route = [{ match: 'GET /open', public: true }];
    const { url, get, upstream } = await startFence({ keys }, { route });
    const claimed = { 'x-postern-user': 'human:ada', 'x-postern-actor': 'human' };
    await get('right', '/api?actor=human').set(claimed);
    await request(url).get('/open').set(claimed);

    const [fenced, open] = upstream.requests.map(({ headers }) => headers);
    expect(fenced).toMatchObject({ 'x-postern-user': 'bot', 'x-postern-actor': 'agent' });
    expect(Object.keys(open).filter((name) => name.startsWith('x-postern'))).toEqual([]);
  });
});

test('a spelling that two routes could claim needs the roles of both', async () => {
  const route = [
    { match: '/docs/admin', roles: ['admin'] },
    { match: '/docs/{page}', roles: ['member'] },
  ];
  const { get } = await startFence(
    {
      keys: [
        { id: 'member', token: 'member', roles: ['member'] },
        { id: 'admin', token: 'admin', roles: ['admin'] },
        { id: 'both', token: 'both', roles: ['admin', 'member'] },
      ],
    },
    { route },
  );

  expect(outcomeOf(await get('member', '/docs/ADMIN'))).toEqual(FORBIDDEN);
  expect(outcomeOf(await get('admin', '/docs/ADMIN'))).toEqual(FORBIDDEN);
  expect(outcomeOf(await get('both', '/docs/ADMIN'))).toEqual(ADMITTED);
});

test.each([
  [['admin'], ADMITTED],
  [['guest', 'member'], ADMITTED],
  [['Admin', 'members'], FORBIDDEN],
  [[], FORBIDDEN],
])('on a route for members and admins, the roles %j get %j', async (roles, outcome) => {
  const route = [{ match: '/api', roles: ['member', 'admin'] }];
  const { get, upstream } = await startFence({ keys: [{ ...keys[0], roles }] }, { route });

  expect(outcomeOf(await get('right'))).toEqual(outcome);
  expect(upstream.requests).toHaveLength(outcome === ADMITTED ? 1 : 0);
});
