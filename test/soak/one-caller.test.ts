import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { Worker } from 'node:worker_threads';
import { jest } from '@jest/globals';
import { openStore } from '../../src/store/index.js';
import { MiB, PATIENCE_MS } from '../limits/support.js';
import { onCleanup } from '../support/cleanup.js';
import { eventually } from '../support/eventually.js';
import { tempFolder } from '../support/files.js';
import { basicPolicy } from '../support/guarded.js';
import { freshDatabase } from '../support/postgres.js';
import { guardedConfig, serve } from '../support/served.js';
import { sendJson, startServer } from '../support/servers.js';
import { openSocket, rawHead } from '../support/sockets.js';

// Each test is one caller at its worst, within every limit on a single request. Linux only: the
// peak of memory is read from /proc.

const MOST_RESIDENT_MIB = 400;
const HOUR_MS = 3_600_000;
const ROOM = 4 * MiB - 1024;
const ROW = '{"id":12345,"name":"Ada Lovelace","active":true}';
const LINE = String.raw`A line of \"text\", as a file has.\n`;
const MCP_CALL = '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"read"}}';
const isPostgres = Boolean(process.env.POSTERN_TEST_POSTGRES);

const policy = `${basicPolicy}
[[policy.tool]]
name = "host/agent/notes"
delta = { audience = ["internal"] }

[[policy.tool]]
name = "host/agent/stamp"
risk = "safe"
effects = ["stamped"]
delta = {}

[[policy.tool]]
name = "mcp/pipe/read"
risk = "safe"
delta = {}

[[policy.tool]]
name = "mcp/box/read"
risk = "safe"
delta = {}

[policy.deployment]
confined_results = ["host/agent/notes"]`;

const times = (count, make) => Promise.all(Array.from({ length: count }, (_, n) => make(n)));
const large = (n = 0) => `{"a":"${String(n).padEnd(ROOM, 'a')}"}`;
const listOf = (item) => `[${Array(Math.floor(ROOM / (item.length + 1))).fill(item)}]`;
const named = (answers, limit) => answers.filter(({ text }) => text.includes(limit)).length;

/** Answers each call with 60 MiB of `written`. */
const stdioServer = (written) => `
  const text = "${written}".repeat(${Math.ceil((60 * MiB) / written.length)});
  require('readline').createInterface(process.stdin).on('line', (line) => {
    const { id, method } = JSON.parse(line);
    const result = method === 'tools/call' ? { content: [{ type: 'text', text }] } : {};
    if (id) console.log(JSON.stringify({ result, jsonrpc: '2.0', id }));
  });`;

async function start({ guard = {}, env = {}, onSqlite = !isPostgres, result = 'a' } = {}) {
  const seen = { connections: 0 };
  const upstream = await startServer((req, res) => {
    req.resume().on('end', async () => {
      if (req.url === '/validate') return sendJson(res, {}, 401);
      if (req.url === '/tools/fetch') {
        for (let n = 0; n < 5000; n++) await pause(1, res.write(`part ${n}\n`));
        return res.end();
      }
      if (req.url !== '/mcp') return sendJson(res, {});
      res.setHeader('content-type', 'application/json');
      res.write('{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"');
      const piece = Buffer.from(result.repeat(MiB / result.length + 1));
      for (let n = 0; n < 60; n++) res.write(piece);
      res.end('"}]}}');
    });
  });
  upstream.server.on('connection', () => seen.connections++);
  const bystander = new Worker(new URL('bystander.mjs', import.meta.url));
  onCleanup(() => bystander.terminate());
  const [url] = await once(bystander, 'message');

  const location = onSqlite ? join(tempFolder({}), 'postern.db') : await freshDatabase();
  const config = guardedConfig({
    store: location,
    policy,
    guard,
    upstream: { url: upstream.url },
    identity: {
      keys: ['ada', 'bob'].map((token) => ({ id: `human:${token}`, token })),
      validate: { url: `${upstream.url}/validate` },
    },
    route: [
      { match: 'POST /tools/{name}', tool: 'host/agent/{name}' },
      { match: 'GET /open', public: true },
      { match: 'POST /bob/tools/{name}', tool: 'host/agent/{name}', upstream: { url } },
      { match: 'POST /bob/page', upstream: { url } },
    ],
    mcp: [
      { name: 'box', path: '/mcp', upstream: { url: `${upstream.url}/mcp` } },
      { name: 'pipe', path: '/stdio', command: [process.execPath, '-e', stdioServer(result)] },
    ],
  });
  const launch = async (flag = '') => {
    const NODE_OPTIONS = `--max-old-space-size=512 ${flag}`;
    return { ...(await serve(config, { env: { NODE_OPTIONS, ...env } })), bystander };
  };
  return { gateway: await launch(), launch, location, seen };
}

async function send({ url }, path, body, token = 'ada') {
  const response = await fetch(url + path, {
    method: 'POST',
    headers: {
      authorization: `Bearer ${token}`,
      'content-type': 'application/json',
      accept: 'application/json, text/event-stream',
    },
    body,
  });
  return { status: response.status, text: await response.text() };
}

const openSession = async (gateway) =>
  JSON.parse((await send(gateway, '/_postern/sessions', '{"hicAware":true}')).text);

async function secondCallerDuring({ bystander, url }, load) {
  bystander.postMessage(url);
  await load();
  bystander.postMessage('stop');
  return (await once(bystander, 'message'))[0];
}

/** Runs `load` beside a second caller, who must be served each time. Prints how long that took. */
async function survives(gateway, load, usual = undefined) {
  usual ??= await secondCallerDuring(gateway, () => pause(500)).then(() =>
    secondCallerDuring(gateway, () => pause(1000)),
  );
  const { p99, statuses } = await secondCallerDuring(gateway, load);

  const status = readFileSync(`/proc/${gateway.child.pid}/status`, 'utf8');
  const peak = Math.round(Number(/VmHWM:\s*(\d+)/.exec(status)[1]) / 1024);
  const waits = Object.keys(p99).map((kind) => `${kind} ${p99[kind]} (${usual.p99[kind]})`);
  const figures = `${peak} MiB; p99 in ms (and as usual): ${waits.join(', ')}`;
  process.stdout.write(`${expect.getState().currentTestName}: ${figures}\n`);
  expect(statuses).toEqual([200]);
  expect(peak).toBeLessThan(MOST_RESIDENT_MIB);
  return { p99, usual };
}

jest.setTimeout(2 * PATIENCE_MS);

async function pipelineOn({ url }, requests) {
  const { socket } = await openSocket(url);
  socket.write(requests.join(''));
  await eventually(() => socket.bytesRead > MiB / 2);
  socket.destroy();
}

test('150,000 pipelined bad keys', async () => {
  const { gateway, seen } = await start();
  const requests = await times(150_000, (n) =>
    rawHead('GET / HTTP/1.1', 'Host: a', `Authorization: Bearer bad${n}`),
  );
  await survives(gateway, () => pipelineOn(gateway, requests));
  expect(seen.connections).toBeLessThan(10);
});

test('5,000 pipelined public requests', async () => {
  const { gateway, seen } = await start();
  const requests = Array(5000).fill(rawHead('GET /open HTTP/1.1', 'Host: a'));
  await survives(gateway, () => pipelineOn(gateway, requests));
  expect(seen.connections).toBeLessThan(10);
});

for (const [shape, item, status] of [
  ['[-0]', '[-0]', 413],
  ['rows', ROW, 200],
]) {
  test(`4 MiB of ${shape}`, async () => {
    const { gateway } = await start();
    const body = `{"a":${listOf(item)}}`;
    await survives(gateway, async () => {
      for (let n = 0; n < 10; n++) {
        expect((await send(gateway, '/tools/read', body)).status).toBe(status);
      }
    });
  });
}

test('200 unfinished uploads', async () => {
  const { gateway } = await start();
  const head = rawHead(
    'POST /tools/read HTTP/1.1',
    'Host: a',
    'Authorization: Bearer ada',
    'Content-Type: application/json',
    `Content-Length: ${4 * MiB}`,
  );
  const most = Buffer.alloc(ROOM, ' ');
  await survives(gateway, () =>
    times(200, async () => {
      const { socket } = await openSocket(gateway.url);
      socket.write(head);
      await new Promise((resolve) => socket.write(most, resolve));
    }),
  );
  expect((await send(gateway, '/tools/read', large(), 'bob')).status).toBe(200);
});

test('four costly bodies that wait on cards', async () => {
  const { gateway } = await start({ guard: { hic_aware: true, hold_ms: 3000 } });
  const body = (n) => `{"n":${n},"a":[${Array(249_000).fill('[-0]')}]}`;
  await survives(gateway, async () => {
    const answers = await times(4, (n) => send(gateway, '/tools/write', body(n)));
    expect([named(answers, 'approval_pending'), named(answers, 'memory_bytes')]).toEqual([1, 3]);
  });
});

for (const [shape, path, result] of [
  ['letters', '/mcp', 'a'],
  ['lines', '/mcp', LINE],
  ['lines over stdio', '/stdio', LINE],
]) {
  test(`six MCP results of 60 MiB of ${shape}`, async () => {
    const { gateway } = await start({ result });
    await survives(gateway, async () => {
      const answers = await times(6, () => send(gateway, path, MCP_CALL));
      const whole = answers.filter(({ text }) => text.length > 60 * MiB).length;
      expect(whole).toBeGreaterThan(0);
      expect(named(answers, 'memory_bytes')).toBe(6 - whole);
    });
  });
}

test('70 large offers, swept after a restart', async () => {
  const { gateway, launch, location } = await start();
  const anHourOn = `const { now } = Date; Date.now = () => now() + ${HOUR_MS};`;
  const { usual } = await survives(gateway, async () => {
    for (let n = 0; n < 70; n++) {
      expect((await send(gateway, '/tools/notes', large(n))).text).toContain('offer_');
    }
  });
  await gateway.kill();

  const restarted = await launch(`--import=data:text/javascript,${encodeURIComponent(anHourOn)}`);
  const reader = await openStore(location, { readOnly: true });
  onCleanup(() => reader.close());
  const lapsed = async () => (await reader.lapsed(Date.now() + HOUR_MS, 1)).length;
  const swept = () => eventually(async () => (await lapsed()) === 0, PATIENCE_MS);
  await survives(restarted, swept, usual);
});

test('40 large cards and four followers', async () => {
  const { gateway } = await start();
  async function follow() {
    const headers = { authorization: 'Bearer ada' };
    const response = await fetch(`${gateway.url}/_postern/events`, { headers });
    let tail = '';
    for await (const bytes of response.body) {
      tail = tail.slice(-100) + Buffer.from(bytes.subarray(-400)).toString();
      if (tail.includes('event: ready')) return true;
    }
    expect(tail).toContain('memory_bytes');
    return false;
  }
  await survives(gateway, async () => {
    for (let n = 0; n < 40; n++) {
      const { agentToken } = await openSession(gateway);
      expect((await send(gateway, '/tools/write', large(n), agentToken)).status).toBe(409);
    }
    expect(await times(4, follow)).toContain(true);
  });
});

test('160,000 messages in one append', async () => {
  const { gateway } = await start();
  const append = (count) =>
    send(
      gateway,
      '/_postern/sessions/default/messages',
      `{"from":0,"messages":[${Array(count).fill('{"role":"u","content":0}')}]}`,
    );
  await survives(gateway, async () => {
    expect((await append(160_000)).text).toContain('append_messages');
    expect((await append(4096)).status).toBe(200);
  });
});

test('8,000 sessions and 2,000 cards', async () => {
  const { gateway } = await start();
  await survives(gateway, async () => {
    const sessions = [];
    while (sessions.length < 8000) sessions.push(...(await times(40, () => openSession(gateway))));
    const tokens = sessions.flatMap(({ agentToken }) => agentToken ?? []);
    expect(tokens).toHaveLength(5000);
    const answers = [];
    while (answers.length < 2000) {
      answers.push(...(await times(40, () => send(gateway, '/tools/write', '{}', tokens.pop()))));
    }
    expect([named(answers, 'approval_pending'), named(answers, 'principal_cards')]).toEqual([
      256, 1744,
    ]);
  });
});

test("SQLite's fsync takes 200 ms, and once 8 s", async () => {
  const folder = tempFolder({});
  const env = { LD_PRELOAD: join(folder, 'slow-fsync.so'), FSYNC_MS: join(folder, 'ms') };
  const source = fileURLToPath(new URL('slow-fsync.c', import.meta.url));
  execFileSync('cc', ['-shared', '-fPIC', '-o', env.LD_PRELOAD, source]);
  const { gateway } = await start({ env, onSqlite: true });
  const slowFor = async (fsyncMs, ms) => {
    writeFileSync(env.FSYNC_MS, String(fsyncMs));
    await pause(ms);
    expect((await fetch(`${gateway.url}/_postern/health`)).status).toBe(200);
  };
  const { p99 } = await survives(gateway, async () => {
    await slowFor(200, 3000);
    await slowFor(8000, 1000);
    await slowFor(200, 9000);
  });
  // A call that must be on record first has waited for the disk, so the disk was slow.
  expect(p99.durable).toBeGreaterThan(7000);
});

test('20 tainting results in 5,000 parts each', async () => {
  const { gateway } = await start();
  const { agentToken } = await openSession(gateway);
  await survives(gateway, async () => {
    const streamed = await times(20, () => send(gateway, '/tools/fetch', '{}', agentToken));
    expect(named(streamed, 'part 4999')).toBe(20);
  });
});
