import { once } from 'node:events';
import { startGateway } from '../support/gateway.js';
import { startRecorder } from '../support/servers.js';

export const KEY = 'a-static-key-for-ada';
export const OTHER_KEY = 'a-static-key-for-bob';
export const keys = [
  { id: 'human:ada', token: KEY },
  { id: 'bob', token: OTHER_KEY },
];
export const bearer = (token = KEY) => ({ authorization: `Bearer ${token}` });

/** A gateway that knows two keys, in front of an upstream that records what reaches it. */
export async function startFenced(settings = {}, reply = undefined) {
  const upstream = await startRecorder(reply);
  const started = await startGateway({
    upstream: { url: upstream.url },
    identity: { keys },
    ...settings,
  });
  return { ...started, upstream };
}

/** Sends a request that the upstream leaves unanswered, and gives both of its ends. */
export async function holdRequest({ url, upstream }, path = '/held', init = {}) {
  const arrived = once(upstream.server, 'request');
  const answer = fetch(url + path, { headers: bearer(), ...init });
  const [, res] = await arrived;
  return { answer, res };
}

/** For `startFenced`: answers everything but `/held`. */
export function unlessHeld({ url }, res) {
  if (!url.startsWith('/held')) res.end('ok');
}

/** Opens an event stream through the gateway. `text` is all of it, once it has ended. */
export async function holdStream(started) {
  const { answer, res } = await holdRequest(started);
  res.writeHead(200, { 'content-type': 'text/event-stream' }).write('data: first\n\n');
  return { res, text: (await answer).text() };
}

/** A policy with one tool, `host/agent/deploy`. */
export const deployIs = (risk) => `
  [policy]
  version = 2
  tool = [{ name = "host/agent/deploy", risk = "${risk}", delta = {} }]`;
