import { generateKeyPairSync } from 'node:crypto';
import { jest } from '@jest/globals';
import { decodeProtectedHeader } from 'jose';
import request from 'supertest';
import { startServer } from '../support/servers.js';
import { controlDate, outcomeOf, REJECTED, startFence } from './support.js';

// On any Node but a recent LTS, it warns as it loads.
const warn = jest.spyOn(console, 'warn').mockImplementation(() => {});
const { Provider } = await import('oidc-provider');
warn.mockRestore();

const audience = 'https://agent.example.com';

function rsaKey(kid) {
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  return { ...privateKey.export({ format: 'jwk' }), kid };
}

/** It signs with the first of `keys`, and publishes them all. */
function provider(issuer, keys) {
  const client = { client_id: 'reporter', client_secret: 'secret' };
  const grants = { grant_types: ['client_credentials'], redirect_uris: [], response_types: [] };
  return new Provider(issuer, {
    adapter: () => ({}),
    jwks: { keys },
    clients: [{ ...client, ...grants }],
    ttl: { ClientCredentials: 3600 },
    features: {
      devInteractions: { enabled: false },
      clientCredentials: { enabled: true },
      resourceIndicators: {
        getResourceServerInfo: () => ({ scope: 'read write', accessTokenFormat: 'jwt' }),
      },
    },
  }).callback();
}

test('tokens from oidc-provider are admitted across a key rotation', async () => {
  const date = controlDate();
  const [first, second] = [rsaKey('first'), rsaKey('second')];
  const { url: issuer } = await startServer((req, res) => serve(req, res));
  let serve = provider(issuer, [first]);
  const issue = async (resource = audience) => {
    const { body } = await request(issuer)
      .post('/token')
      .auth('reporter', 'secret')
      .type('form')
      .send({ grant_type: 'client_credentials', scope: 'read', resource })
      .expect(200);
    return body.access_token;
  };
  const { get, whoami } = await startFence({ jwt: [{ issuer, audience, roles_claim: 'scope' }] });

  const before = await issue();
  expect(await whoami(before)).toMatchObject({ id: 'reporter', roles: ['read'], actor: 'agent' });
  expect(outcomeOf(await get(await issue('https://other.example.com')))).toEqual(REJECTED);

  serve = provider(issuer, [second, first]);
  const after = await issue();
  expect(decodeProtectedHeader(after).kid).toBe('second');
  await get(after).expect(200);
  await get(before).expect(200);

  serve = provider(issuer, [second]);
  date.pass(5 * 60_000);
  await get(after).expect(200);
  await get(before).expect(401);
});
