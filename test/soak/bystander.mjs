import { once } from 'node:events';
import { createServer } from 'node:http';
import { setTimeout as pause } from 'node:timers/promises';
import { parentPort } from 'node:worker_threads';
import { Pool } from 'undici';

// A second caller and its upstream, in a thread of their own so that making the load delays
// neither. It calls at a fixed rate, answered or not, so a freeze counts for as long as it lasts.

const EVERY_MS = 10;
const paths = { proxied: '/bob/page', safe: '/bob/tools/read', durable: '/bob/tools/stamp' };

const upstream = createServer((req, res) => req.resume().on('end', () => res.end('{}')));
await once(upstream.listen(0, '127.0.0.1'), 'listening');
parentPort.postMessage(`http://127.0.0.1:${upstream.address().port}`);

async function call(pool, kind) {
  const startedAt = performance.now();
  const headers = { authorization: 'Bearer bob', 'content-type': 'application/json' };
  const status = await pool
    .request({ method: 'POST', path: paths[kind], headers, body: '{}' })
    .then(
      ({ statusCode, body }) => body.dump().then(() => statusCode),
      ({ code }) => code,
    );
  return { kind, status, ms: performance.now() - startedAt };
}

/** Each kind's p99, from the calls made until the next message. */
async function measure(pool) {
  let isOver = false;
  parentPort.once('message', () => (isOver = true));
  const kinds = Object.keys(paths);
  const calls = [];
  for (let due = performance.now(); !isOver || calls.length < kinds.length; due += EVERY_MS) {
    calls.push(call(pool, kinds[calls.length % kinds.length]));
    await pause(Math.max(0, due + EVERY_MS - performance.now()));
  }
  const made = await Promise.all(calls);
  const p99Of = (kind) => {
    const waits = made.filter((each) => each.kind === kind).map(({ ms }) => Math.round(ms));
    return waits.sort((a, b) => a - b)[Math.ceil(waits.length * 0.99) - 1];
  };
  return {
    p99: Object.fromEntries(kinds.map((kind) => [kind, p99Of(kind)])),
    statuses: [...new Set(made.map(({ status }) => status))],
  };
}

const pools = new Map();
for (;;) {
  const [url] = await once(parentPort, 'message');
  if (!pools.has(url)) pools.set(url, new Pool(url));
  parentPort.postMessage(await measure(pools.get(url)));
}
