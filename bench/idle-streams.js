// What an idle event stream costs the gateway, and whether all of it is freed.
// Usage: npm run build && node --expose-gc bench/idle-streams.js [streams]
// The gateway has this process to itself; callers and upstream live in a child.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { createServer, get } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';

const TOKEN = 'idle-streams-benchmark';
const BATCH = 100;
const BUDGET_KB = 40;
/** Compiled code and Node's spare parsers stay, however many streams there were. */
const LEFTOVER_KB = 4000;

async function measure(count) {
  const { createGateway } = await import('../dist/src/index.js');
  const peers = fork(new URL(import.meta.url), ['peers']);
  const ask = async (message) => {
    if (message) peers.send(message);
    return (await once(peers, 'message'))[0];
  };
  const gateway = await createGateway(
    {
      listen: '127.0.0.1:0',
      upstream: { url: await ask() },
      identity: { keys: [{ id: 'bench', token: TOKEN }] },
    },
    { logTo: { write() {} } },
  );
  const url = await gateway.listen();
  const holding = async (streams) => {
    await ask({ url, streams });
    return usage();
  };

  await holding(BATCH);
  const before = await holding(0);
  const open = await holding(count);
  const after = await holding(0);
  peers.disconnect();
  await gateway.close();

  const each = (now) => ({
    'resident KB a stream': Number(((now.rss - before.rss) / count / 1000).toFixed(1)),
    'heap KB a stream': Number(((now.heap - before.heap) / count / 1000).toFixed(1)),
    sockets: now.sockets - before.sockets,
  });
  console.table({ [`${count} open`]: each(open), 'all closed': each(after) });
  const isCheap = open.rss - before.rss < count * BUDGET_KB * 1000;
  const isFreed = after.heap - before.heap < LEFTOVER_KB * 1000;
  process.exitCode = isCheap && isFreed && after.sockets <= before.sockets ? 0 : 1;
}

async function usage() {
  for (let round = 0; round < 3; round++) await sleep(500, globalThis.gc());
  const { rss, heapUsed, external } = process.memoryUsage();
  const sockets = process.getActiveResourcesInfo().filter((kind) => kind === 'TCPSocketWrap');
  return { rss, heap: heapUsed + external, sockets: sockets.length };
}

async function servePeers() {
  let served = 0;
  const upstream = createServer((_req, res) => {
    served++;
    res.on('close', () => served--);
    res.writeHead(200, { 'content-type': 'text/event-stream' }).write('data: hello\n\n');
  });
  await once(upstream.listen(0, '127.0.0.1'), 'listening');

  const callers = [];
  const call = async (url) => {
    const req = get(url, { agent: false, headers: { authorization: `Bearer ${TOKEN}` } });
    callers.push(req);
    const [res] = await once(req, 'response');
    if (res.statusCode !== 200) throw new Error(`The gateway answered ${res.statusCode}.`);
    res.on('error', () => {}).resume();
  };
  process.on('message', async ({ url, streams }) => {
    for (const req of callers.splice(streams)) req.destroy();
    while (callers.length < streams) {
      const length = Math.min(BATCH, streams - callers.length);
      await Promise.all(Array.from({ length }, () => call(url)));
    }
    while (served !== streams) await sleep(50);
    process.send('done');
  });
  process.on('disconnect', () => process.exit());
  process.send(`http://127.0.0.1:${upstream.address().port}`);
}

const [argument = '5000'] = process.argv.slice(2);
await (argument === 'peers' ? servePeers() : measure(Number(argument)));
