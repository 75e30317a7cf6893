import express from 'express';
import request from 'supertest';
import { cors, fence, principalOf, problem, Refusal } from '../../src/index.js';
import { bearer, keys } from './support.js';

const origin = 'https://app.example.com';

function ownApp(identity) {
  return express()
    .use(cors({ origins: [`${origin}/`] }), fence(identity), express.json())
    .get('/me', (req, res) => res.json(principalOf(req)))
    .get('/refuse', () => Promise.reject(new Refusal('conflict', 'Already there.')))
    .get('/fail', () => Promise.reject(new Error('a secret')))
    .use(problem());
}

test("the stages work in somebody else's Express app", async () => {
  const app = ownApp({ keys });
  await request(app)
    .options('/me')
    .set({ origin, 'access-control-request-method': 'GET' })
    .expect(204);
  await request(app)
    .get('/me')
    .set({ origin })
    .expect(401)
    .expect('access-control-allow-origin', origin);
  const { body } = await request(app).get('/me').set(bearer()).expect(200);
  expect(body).toMatchObject({ id: 'human:ada', actor: 'human' });
});

test("problem() answers the app's own errors, and keeps a failure's text to itself", async () => {
  const client = request.agent(ownApp({ keys })).set(bearer());
  await client.get('/refuse').expect(409, /Already there/);
  await client
    .post('/')
    .type('json')
    .send('{')
    .expect(400, /bad_request/);
  const { text } = await client.get('/fail').expect(500, /internal_error/);
  expect(text).not.toContain('secret');
});

test('a fence with no verifier is closed, and a misspelt option is an error', async () => {
  await request(ownApp({})).get('/me').set(bearer()).expect(503);
  expect(() => fence({ key: keys })).toThrow(/Unknown key "key"/);
});
