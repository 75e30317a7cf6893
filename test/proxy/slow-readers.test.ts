import { once } from 'node:events';
import { IncomingMessage, ServerResponse } from 'node:http';
import { Socket } from 'node:net';
import { TURN_BYTES } from '../../src/http/pacing.js';
import { hold } from '../../src/proxy/answer.js';
import { send } from '../../src/proxy/exchange.js';
import { Pool } from '../../src/proxy/pool.js';
import { startServer } from '../support/servers.js';

test.each([
  ['a whole answer is kept', TURN_BYTES, TURN_BYTES],
  ['a short one fails', TURN_BYTES + 1, 'upstream_unavailable'],
])('when an upstream hangs up before it is read, %s', async (_, length, expected) => {
  const { url, server } = await startServer((req, res) =>
    res.setHeader('content-length', length).write('a'.repeat(TURN_BYTES), () => req.socket.end()),
  );
  const closed = once(server, 'connection').then(([socket]) => once(socket, 'close'));
  const upstream = { pool: new Pool(url, {}), settings: {} };
  const res = new ServerResponse(new IncomingMessage(new Socket()));
  const answer = await send({ upstream, method: 'GET', path: '/', headers: [] }, res);
  await closed;

  const reading = hold(answer, Infinity, () => {});
  expect(
    await reading.then(
      (text) => text.length,
      ({ code }) => code,
    ),
  ).toBe(expected);
});
