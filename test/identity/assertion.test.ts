import { join } from 'node:path';
import { decodeJwt } from 'jose';
import request from 'supertest';
import { startGateway } from '../support/gateway.js';
import { sendJson, startRecorder } from '../support/servers.js';
import { examplesIn, usersProject } from '../testing/manual.js';
import { ada, controlDate, startMock } from './support.js';

async function startAsserting(reply = undefined) {
  const mock = await startMock();
  const [upstream, other] = [await startRecorder(reply), await startRecorder()];
  const { url } = await startGateway({
    identity: { validate: { url: mock.url } },
    upstream: { url: upstream.url, assertion: true },
    route: [{ match: '/other', upstream: { url: other.url, assertion: true } }],
  });
  const get = (path) => request(url).get(path).set('x-api-key', 'good');
  return { url, mock, upstream, other, get };
}

const lastAssertionAt = ({ requests }) => requests.at(-1).headers['x-postern-assertion'];

test("the manual's upstream knows its caller, and takes nobody else's word", async () => {
  const { url, upstream, other, get } = await startAsserting((req, res) =>
    callerOf(req).then(
      (caller) => sendJson(res, caller),
      () => sendJson(res, {}, 401),
    ),
  );
  const [example] = examplesIn('identity.md');
  const code = example
    .replace('http://127.0.0.1:8080', url)
    .replace('http://127.0.0.1:3300', upstream.url);
  const { callerOf } = await import(join(usersProject({ 'caller.mjs': code }), 'caller.mjs'));

  expect((await get('/api').expect(200)).body).toMatchObject({
    sub: 'human:ada',
    verifier: 'validate',
    email: 'ada@example.com',
    roles: ['member'],
    actor: 'human',
  });
  await get('/other');
  await request(upstream.url).get('/').set('x-postern-user', 'human:ada').expect(401);
  await request(upstream.url)
    .get('/')
    .set('x-postern-assertion', lastAssertionAt(other))
    .expect(401);
});

test('an assertion is reused only while it is young and says the same', async () => {
  const date = controlDate();
  const { mock, upstream, get } = await startAsserting();
  const next = async () => {
    await get('/api');
    return lastAssertionAt(upstream);
  };
  const first = await next();
  expect(await next()).toBe(first);

  date.pass(30_000);
  expect(decodeJwt(await next()).exp).toBe(decodeJwt(first).exp + 30);
  mock.addTokens({ good: { ...ada, roles: [] } });
  expect(decodeJwt(await next()).roles).toEqual([]);
});

test('the key set holds no secret', async () => {
  const { url } = await startAsserting();
  const { keys } = (await request(url).get('/_postern/jwks.json').expect(200)).body;
  expect(keys.map((key) => Object.keys(key).sort())).toEqual([
    ['alg', 'crv', 'kid', 'kty', 'use', 'x', 'y'],
  ]);
});
