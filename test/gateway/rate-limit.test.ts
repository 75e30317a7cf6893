import { jest } from '@jest/globals';
import express from 'express';
import request from 'supertest';
import { rateLimit } from '../../middleware/rate-limit.js';
import { fence, problem } from '../../src/index.js';
import { startGateway } from '../support/gateway.js';
import { bearer, deployIs, keys, OTHER_KEY, startFenced } from './support.js';

test('each principal has its own rate limit, and public routes have none', async () => {
  const { server, upstream } = await startFenced({ limits: { requests_per_minute: 3 } });
  const statuses = await Promise.all(
    Array.from({ length: 5 }, async () => (await request(server).get('/').set(bearer())).status),
  );
  expect(statuses.sort()).toEqual([200, 200, 200, 429, 429]);
  expect(upstream.requests).toHaveLength(3);

  const { body, headers } = await request(server).get('/').set(bearer()).expect(429);
  expect(body.error).toBe('rate_limited');
  expect(Number(headers['retry-after'])).toBeGreaterThan(0);
  expect(Number(headers['retry-after'])).toBeLessThanOrEqual(60);

  await request(server).get('/').set(bearer(OTHER_KEY)).expect(200);
  await request(server).get('/_postern/health').set(bearer()).expect(200);
});

test('an agent that loops does not lock out its owner', async () => {
  const { server } = await startGateway(
    { identity: { keys }, limits: { requests_per_minute: 2 } },
    { policy: deployIs('safe') },
  );
  const { body } = await request(server).post('/_postern/sessions').set(bearer()).expect(201);
  const read = (token) =>
    request(server).get(`/_postern/sessions/${body.id}/messages`).set(bearer(token));

  for (const status of [200, 200, 429]) await read(body.agentToken).expect(status);
  await read().expect(200);
});

test('with the shared count out of reach, requests go on under a local limit', async () => {
  const consume = jest.fn(() => Promise.reject(new Error('No connection.')));
  const log = { warn: jest.fn() };
  const app = express()
    .use(
      fence({ keys }),
      rateLimit({ perMinute: 2, store: { rateLimiter: () => ({ consume }) }, log }),
    )
    .use((_req, res) => res.end(), problem());

  for (const status of [200, 200, 429]) await request(app).get('/').set(bearer()).expect(status);
  expect(log.warn).toHaveBeenCalledWith({ reason: 'No connection.' }, expect.any(String));
});
