// What the gateway adds to an event's way, with many streams open. See docs/performance.md.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { setTimeout as pause } from 'node:timers/promises';
import { postern } from './gateways/postern.js';
import { LOAD_CORE } from './harness/processes.js';
import { median, printTable } from './harness/report.js';
import { KEY, startGateway } from './harness/stage.js';

const STREAMS = 1000;
const EVENTS_A_SECOND = 20;
const [ROUNDS, WARM_UP_MS, ROUND_MS] = [5, 2000, 4000];

execFileSync('taskset', ['-apc', LOAD_CORE, String(process.pid)]);

// One process sends and receives, so that both ends read one clock.
const open = [];
const upstream = createServer((_req, res) => {
  res.writeHead(200, { 'content-type': 'text/event-stream' }).flushHeaders();
  open.push(res);
}).listen({ port: 0, host: '127.0.0.1', backlog: STREAMS });
await once(upstream, 'listening');
const backend = `http://127.0.0.1:${upstream.address().port}`;

async function round(url) {
  let delays = [];
  const clients = [];
  open.length = 0;
  while (clients.length < STREAMS) {
    const socket = connect(new URL(url).port, '127.0.0.1').setEncoding('latin1');
    socket.write(`GET /events HTTP/1.1\r\nhost: bench\r\nauthorization: Bearer ${KEY}\r\n\r\n`);
    await once(socket, 'data');
    socket.on('data', (text) => {
      for (const [, sentAt] of text.matchAll(/"at":([\d.]+)/g))
        delays.push(performance.now() - sentAt);
    });
    clients.push(socket);
  }

  const startedAt = performance.now();
  let sent = 0;
  const sender = setInterval(() => {
    const due = ((performance.now() - startedAt) / 1000) * EVENTS_A_SECOND * STREAMS;
    for (; sent < due; sent++)
      open[sent % STREAMS].write(`data: {"token":"lorem","at":${performance.now()}}\n\n`);
  }, 1);
  await pause(WARM_UP_MS);
  const warmUp = delays;
  delays = [];
  await pause(ROUND_MS);
  clearInterval(sender);
  await pause(500);
  if (warmUp.length + delays.length !== sent) throw new Error('Events were lost.');
  for (const socket of clients) socket.destroy();

  delays.sort((a, b) => a - b);
  return { p50: median(delays), p99: delays[Math.floor(delays.length * 0.99)] };
}

const gateway = await startGateway(postern, { backend });
const ways = { direct: [], postern: [] };
for (let n = 0; n < ROUNDS; n++) {
  ways.direct.push(await round(backend));
  ways.postern.push(await round(gateway.url));
}
printTable(
  `${STREAMS} streams, ${EVENTS_A_SECOND} events a second each`,
  Object.entries(ways).map(([way, rounds]) => ({
    way,
    'p50 ms': median(rounds.map(({ p50 }) => p50)).toFixed(2),
    'p99 ms': median(rounds.map(({ p99 }) => p99)).toFixed(2),
  })),
);
await gateway.stop();
upstream.close().closeAllConnections();
