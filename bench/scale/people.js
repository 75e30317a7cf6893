import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import { hexDigest } from '../../dist/src/core/digest.js';
import { openStore } from '../../dist/src/store/index.js';
import { signIn, startProvider } from '../harness/provider.js';
import { KEY } from '../harness/stage.js';
import { scattered, times, withGateway } from './rig.js';
import { answers, upstream } from './upstream.js';

const WARM = { warmUp: 3000 };

async function startIssuer() {
  const { publicKey, privateKey } = await generateKeyPair('ES256');
  const keys = [await exportJWK(publicKey)];
  answers.set('/jwks', () => ({ keys }));
  return startProvider(`${upstream}/jwks`, (claims) =>
    new SignJWT({ aud: 'api', ...claims })
      .setProtectedHeader({ alg: 'ES256' })
      .setIssuedAt()
      .setExpirationTime('2h')
      .sign(privateKey),
  );
}

async function storeKeys(location, ids) {
  const store = await openStore(location);
  const key = { email: null, roles: [], createdAt: Date.now(), expiresAt: null };
  for (const id of ids)
    await store.credentials.addKey({ ...key, id, sha256: hexDigest(`postern_key_${id}`) });
  await store.close();
}

export const people = {
  about: '200 against 2,000 people, each with a credential of each kind',
  sizes: [200, 2000],
  onEachStore: true,
  async measure(count, store) {
    const ids = times(count, (n) => `person-${n}`);
    await storeKeys(store, ids);
    answers.set('/introspect', (body) => {
      const sub = new URLSearchParams(body).get('token').slice('opaque_'.length);
      return { active: true, aud: 'api', sub };
    });
    const asClient = { client_id: 'api', client_secret: 'secret' };
    const identity = {
      keys: ids.map((id) => ({ id, token: `static-key-of-${id}` })),
      login: { issuer: await startIssuer(), client_id: 'api' },
      introspect: { url: `${upstream}/introspect`, audience: 'api', ...asClient },
    };
    return withGateway({ identity, store }, async (gateway) => {
      const cookies = [];
      const signingIn = await gateway.once(async () => {
        for (const id of ids) cookies.push(await signIn(gateway.server.url, id));
      });
      const asEach = (credentialOf) =>
        gateway.each(async (turn) => {
          const n = scattered(turn, count);
          const { result } = await gateway.json('/api/models', credentialOf(ids[n], cookies[n]));
          assert.ok(result.user.endsWith(ids[n]));
        }, WARM);
      return {
        'signing in, CPU µs': (signingIn.value * 1000) / count,
        'a static key, CPU µs': await asEach((id) => ({ token: `static-key-of-${id}` })),
        'a stored key, CPU µs': await asEach((id) => ({ token: `postern_key_${id}` })),
        'a cookie, CPU µs': await asEach((_, cookie) => ({ token: null, headers: { cookie } })),
        'introspection, CPU µs': await asEach((id) => ({ token: `opaque_${id}` })),
      };
    });
  },
};

const OTHER_KEY = 'other-key-0123456789abcdef';

export const conversations = {
  about: 'lists and feeds of 100 against 1,000 conversations, half of them the caller’s',
  sizes: [100, 1000],
  onEachStore: true,
  measure(count, store) {
    const route = [
      { match: 'POST /threads/new', creates: 'response:id' },
      { match: 'GET /threads', lists: 'response:data[].id' },
      { match: 'GET /events', lists: 'event:id' },
      { match: 'GET /thread/{id}', conversation: 'path:id' },
    ];
    const keys = [KEY, OTHER_KEY].map((token, n) => ({ id: `person-${n}`, token }));
    return withGateway({ identity: { keys }, route, store }, async (gateway) => {
      const data = [];
      answers.set('/threads/new', () => ({ id: randomUUID(), title: 'lorem ipsum '.repeat(8) }));
      answers.set('/threads', () => ({ data }));
      const create = (turn) => gateway.json('/threads/new', { ...keys[turn % 2], body: '{}' });
      while (data.length < count) data.push(await create(data.length));
      const events = data.map((item) => `data: ${JSON.stringify(item)}\n\n`).join('');
      answers.set('/events', () => events);

      const get = async (path) => assert.equal((await gateway.json(path)).result.url, path);
      const inTurn = { atOnce: 1, rounds: 3 };
      return {
        'a path with no owner, CPU µs': await gateway.each(() => get('/api/models'), WARM),
        'one of them, CPU µs': await gateway.each(
          (turn) => get(`/thread/${data[scattered(turn, count / 2) * 2].id}`),
          WARM,
        ),
        'the list, CPU µs': await gateway.each(
          async () => assert.equal((await gateway.json('/threads')).data.length, count / 2),
          inTurn,
        ),
        'an event for each, CPU µs': await gateway.each(async () => {
          const feed = await (await gateway.send('/events')).text();
          assert.equal(feed.match(/^data/gm).length, count / 2);
        }, inTurn),
        'creating one, CPU µs': await gateway.each(create, { rounds: 3 }),
      };
    });
  },
};
