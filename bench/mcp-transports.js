// The gateway's CPU for a warm MCP call, over stdio and over HTTP. See docs/performance.md.
import { join } from 'node:path';
import { postern } from './gateways/postern.js';
import { replies } from './harness/backend.js';
import { freePort, LOAD_CORE, startPinned } from './harness/processes.js';
import { median, printTable } from './harness/report.js';
import { KEY, scratch, startGateway } from './harness/stage.js';
import { prepareLoad } from './harness/wrk.js';

const [ROUNDS, SECONDS] = [5, 2];

const server = [process.execPath, join(import.meta.dirname, 'harness/mcp-server.js')];
const port = await freePort();
const backend = await startPinned(LOAD_CORE, [...server, port], {
  url: `http://127.0.0.1:${port}`,
  log: join(scratch, 'mcp-server.log'),
});

const post = (method, params, more) => ({
  path: '/mcp',
  headers: {
    authorization: `Bearer ${KEY}`,
    'content-type': 'application/json',
    accept: 'application/json, text/event-stream',
    ...more,
  },
  body: JSON.stringify({ jsonrpc: '2.0', id: 1, method, params }),
});

async function enter(name, mount, { inSession, reply = replies.mcp }) {
  const more = { mcp: [{ name: 'files', path: '/mcp', ...mount }] };
  const gateway = await startGateway(postern, { backend: backend.url, guarded: true, more });
  const greeting = post('initialize', { protocolVersion: '2025-11-25' });
  const { headers } = await fetch(`${gateway.url}/mcp`, { method: 'POST', ...greeting });
  const session = inSession ? { 'mcp-session-id': headers.get('mcp-session-id') } : {};
  const calls = Array.from({ length: 1000 }, (_, n) =>
    post('tools/call', { name: 'read', arguments: { path: `/notes/${n}` } }, session),
  );
  const load = prepareLoad(name, gateway, calls, reply);
  await load(SECONDS);
  return { name, gateway, load, rounds: [] };
}

const overHttp = { upstream: { url: backend.url } };
const overStdio = { command: ['taskset', '-c', LOAD_CORE, ...server] };
const asEvent = `event: message\ndata: ${replies.mcp}\n\n`;
const ways = [
  await enter('HTTP, in an MCP session', overHttp, { inSession: true }),
  await enter('stdio, in an MCP session', overStdio, { inSession: true, reply: asEvent }),
  await enter('HTTP, without one', overHttp, { inSession: false }),
  await enter('stdio, without one', overStdio, { inSession: false, reply: asEvent }),
];
for (let n = 0; n < ROUNDS; n++) for (const way of ways) way.rounds.push(await way.load(SECONDS));
printTable(
  'A safe MCP call',
  ways.map(({ name, rounds }) => ({
    way: name,
    'CPU µs a call': median(rounds.map(({ cpu }) => cpu)).toFixed(0),
  })),
);
await Promise.all([backend, ...ways.map(({ gateway }) => gateway)].map((each) => each.stop()));
