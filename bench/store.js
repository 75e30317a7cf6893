// The store's share of a guarded call, in CPU time, as sessions and the store grow:
//   npm run build && node bench/store.js
// It uses a temporary SQLite file, or the empty database that POSTERN_TEST_POSTGRES names.
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { openStore, verifyRecords } from '../dist/src/store/index.js';
import { median } from './harness/report.js';
import { scratch } from './harness/stage.js';

const AT_ONCE = 64;
const ROUNDS = 9;
const CALLS_A_ROUND = 2000;
const SESSIONS = 100_000;

const location = process.env.POSTERN_TEST_POSTGRES ?? join(scratch, 'postern.db');
const store = await openStore(location, { exclusive: true });

const by = { id: 'agent', verifier: 'static', actor: 'agent' };
const tool = 'host/agent/write';
const subject = JSON.stringify({ path: 'notes.txt', text: 'lorem ipsum '.repeat(83) });
const label = { trust: 'trusted', audience: [] };
const passage = { tool, brings: null, effects: [], delivery: { kind: 'stream' } };

const record = (kind, event, callId) => ({ at: Date.now(), kind, event, by, tool, callId });
const decision = (callId) => Object.assign(record('decision', 'allowed', callId), { subject });
const apply = (id, change) => store.update(id, () => ({ result: id, change }));

function open(id = randomUUID(), records = []) {
  const flow = { label, startingLabel: label, taintSources: [] };
  const session = { id, owner: by, createdAt: Date.now(), closed: false, flow };
  return apply(id, { session, records });
}

const calls = {
  async safe(sessionId, callId) {
    await store.session(sessionId);
    store.recordLater(sessionId, decision(callId));
    await nextTurn();
    store.recordLater(sessionId, record('outcome', 'completed', callId));
  },
  async granted(sessionId, callId) {
    await store.session(sessionId);
    const lease = { kind: 'call', id: callId, epoch: 1, expiresAt: Date.now() + 600_000, passage };
    await apply(sessionId, { records: [decision(callId)], newLeases: [lease] });
    await nextTurn();
    store.recordLater(sessionId, record('outcome', 'completed', callId), callId);
  },
};

async function cpuMicroseconds(work) {
  const start = process.cpuUsage();
  await work();
  const { user, system } = process.cpuUsage(start);
  return user + system;
}

async function repeat(count, action) {
  let next = 0;
  const caller = async () => {
    while (next < count) await action(next++);
  };
  await Promise.all(Array.from({ length: AT_ONCE }, caller));
  await store.records('', { limit: 1 });
}

/** Each call writes two records. */
async function sessionWith(records) {
  const id = await open();
  await repeat(records / 2, () => calls.safe(id, randomUUID()));
  return id;
}

/** A case gives each round its way to choose a call's session. Cases take turns. */
async function compare(cases) {
  for (const [kind, call] of Object.entries(calls)) {
    const costs = new Map(Object.keys(cases).map((name) => [name, []]));
    for (let round = 0; round < ROUNDS; round++) {
      for (const [name, prepare] of Object.entries(cases)) {
        const nextSession = await prepare();
        const work = () => repeat(CALLS_A_ROUND, () => call(nextSession(), randomUUID()));
        costs.get(name).push((await cpuMicroseconds(work)) / CALLS_A_ROUND);
      }
    }
    for (const [name, rounds] of costs) {
      console.log(`${kind}, ${name}: ${median(rounds).toFixed(0)} µs`);
    }
  }
}

try {
  const long = await sessionWith(100_000);
  await compare({
    'one session, from 100 records': () => sessionWith(100).then((id) => () => id),
    'one session, from 100,000 records': () => () => long,
  });

  const history = Array.from({ length: 10 }, () => record('outcome', 'completed', randomUUID()));
  await repeat(SESSIONS, (index) => open(`session-${index}`, history));
  let turn = 0;
  await compare({
    'one session, beside 100,000 others and a million records': () => () => long,
    'each call in another of those sessions': () => () => `session-${(turn++ * 7919) % SESSIONS}`,
  });

  let records;
  const cost = await cpuMicroseconds(async () => {
    ({ records } = await verifyRecords(store, undefined, console.error));
  });
  console.log(`verifying ${records} records: ${(cost / 1e6).toFixed(1)} s`);
} finally {
  await store.close();
}
