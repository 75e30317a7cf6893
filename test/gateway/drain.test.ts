import { once } from 'node:events';
import request from 'supertest';
import { WebSocket, WebSocketServer } from 'ws';
import { createGateway } from '../../src/gateway.js';
import { startGateway } from '../support/gateway.js';
import { startRecorder } from '../support/servers.js';
import { openSocket } from '../support/sockets.js';
import {
  bearer,
  deployIs,
  holdRequest,
  holdStream,
  keys,
  startFenced,
  unlessHeld,
} from './support.js';

/** Longer than a test may take: one that waits it out fails. */
const patient = { shutdown_grace_ms: 600_000 };

test('/ready fails while requests and streams finish', async () => {
  const started = await startFenced(patient, unlessHeld);
  const { url, gateway } = started;
  await request(url).get('/_postern/ready').expect(200);
  const held = await holdRequest(started);
  const stream = await holdStream(started);
  const idle = await openSocket(url);

  const closed = gateway.close();
  await request(url).get('/_postern/ready').expect(503);
  const late = await fetch(url, { headers: bearer() });
  expect([await late.text(), late.headers.get('connection')]).toEqual(['ok', 'close']);

  held.res.end('finished');
  stream.res.end('data: last\n\n');
  expect(await (await held.answer).text()).toBe('finished');
  expect(await stream.text).toBe('data: first\n\ndata: last\n\n');
  await Promise.all([closed, idle.closed]);
  await expect(fetch(url)).rejects.toThrow();
});

test('what outlasts the grace period is told why it ends, and is logged', async () => {
  const started = await startFenced({ shutdown_grace_ms: 50 }, unlessHeld);
  const held = await holdRequest(started);
  const stream = await holdStream(started);
  await started.gateway.close();

  expect(await stream.text).toMatch(/^data: first\n\n.*event: postern.error\n.*shutting_down/s);
  expect(await (await held.answer).json()).toMatchObject({ status: 503, error: 'shutting_down' });
  expect(started.logs.filter((line) => line.error === 'shutting_down')).toHaveLength(2);
});

test('a call that waits on a card answers at once, and the card outlives the gateway', async () => {
  const tool = await startRecorder();
  const { url, gateway, settings } = await startGateway(
    {
      ...patient,
      identity: { keys },
      guard: { hic_aware: true },
      route: [
        { match: 'POST /tools/{name}', tool: 'host/agent/{name}', upstream: { url: tool.url } },
      ],
    },
    { policy: deployIs('mutating') },
  );
  const feed = (await fetch(`${url}/_postern/events`, { headers: bearer() })).body;
  const { body: session } = await request(url)
    .post('/_postern/sessions')
    .set(bearer())
    .send({ hicAware: true });
  const call = fetch(`${url}/tools/deploy`, {
    method: 'POST',
    headers: bearer(session.agentToken),
  });

  let events = '';
  let closed;
  for await (const text of feed.pipeThrough(new TextDecoderStream())) {
    events += text;
    if (events.includes('deploy')) closed ??= gateway.close();
  }
  await closed;
  expect(events).toContain('shutting_down');
  expect(await (await call).json()).toMatchObject({ error: 'approval_pending' });
  expect(tool.requests).toEqual([]);

  const { server } = await startGateway(settings);
  const { body } = await request(server).get('/_postern/approvals/pending').set(bearer());
  expect(body.pending).toMatchObject([{ tool: 'host/agent/deploy' }]);
});

test('a WebSocket is closed with a reason', async () => {
  const { url, gateway, upstream } = await startFenced();
  new WebSocketServer({ server: upstream.server });
  const socket = new WebSocket(url.replace('http', 'ws'), { headers: bearer() });
  await once(socket, 'open');

  const [[code, reason]] = await Promise.all([once(socket, 'close'), gateway.close()]);
  expect([code, String(reason)]).toEqual([1013, 'shutting_down']);
});

test('a hook that is cut off gets a deny, since any other answer would let its tool run', async () => {
  const auth = await startRecorder(() => {});
  const { url, gateway } = await startGateway({ identity: { validate: { url: auth.url } } });
  const asked = once(auth.server, 'request');
  const answer = request(url)
    .post('/_postern/hooks/claude-code')
    .set(bearer())
    .send({ hook_event_name: 'PreToolUse' })
    .expect(200, /"permissionDecision":"deny".*shutting_down/);
  await Promise.all([answer, asked.then(() => gateway.close())]);
});

test('supertest takes a server that never listened, and closing twice is harmless', async () => {
  const gateway = await createGateway({ identity: { keys }, log_level: 'silent' });
  await request(gateway.server).get('/_postern/whoami').set(bearer()).expect(200);
  await Promise.all([gateway.close(), gateway.close()]);
});
