import { setTimeout as pause } from 'node:timers/promises';
import { runCli } from '../support/cli.js';
import { eventually } from '../support/eventually.js';
import { postgres, reloads, serviceFaults, sqlite } from './faults.js';
import { countFaults, startRig } from './rig.js';

const FAULT_MS = 1000 * Number(process.env.POSTERN_SOAK_FAULT_SECS || 1);
const WARM_UP_MS = 5000;
/** The longest that the gateway keeps an unused connection to a service or to its database. */
const IDLE_MS = 11_000;
const KILLS = 5;
const SPARE_MIB = 4;
/** Bounded caches of sessions and tokens are still filling, and a faster run opens more. */
const CACHED_MIB_A_SESSION = 3 / 1024;

const stores = {
  SQLite: sqlite,
  ...(process.env.POSTERN_TEST_POSTGRES && { PostgreSQL: postgres }),
};

/** Holds the faults for a while, and at least until the gateway's log shows each of them. */
async function inflict({ gateway }, traffic, ...faults) {
  const startedAt = Date.now();
  const from = gateway.stdout.length;
  const unseen = () => faults.filter(({ shows }) => !gateway.stdout.includes(shows, from));
  for (const fault of faults) await fault.begin();
  try {
    await pause(FAULT_MS);
    await eventually(() => unseen().length === 0).catch(() => {});
    expect(unseen()).toEqual([]);
  } finally {
    for (const fault of faults) await fault.end();
  }
  await traffic.recovered();
  const secs = ((Date.now() - startedAt) / 1000).toFixed(1);
  process.stdout.write(`${faults.map(({ name }) => name).join(' + ')}: over in ${secs} s\n`);
}

/** What the process holds once its callers have left, and its idle connections have timed out. */
async function levelAtRest({ gateway, read }, traffic, descriptors) {
  await traffic.stop();
  await eventually(async () => (await gateway.descriptors()) <= descriptors).catch(() => {});
  const level = { descriptors: await gateway.descriptors(), heldMiB: await gateway.heldMiB() };
  const [, streams] = /^postern_open_streams (\d+)/m.exec((await read('/metrics')).text);
  return { ...level, streams: Number(streams) };
}

test.each(Object.keys(stores))(
  'on %s, no fault lets anything through, loses a write or ends the process',
  async (name) => {
    const startedAt = Date.now();
    const { store, faults } = await stores[name]();
    const rig = await startRig({ store });
    const { gateway, witness, config } = rig;
    const ofStore = faults(rig);
    const each = [...ofStore, ...serviceFaults(rig.services), ...reloads(rig)];

    let traffic = rig.startTraffic();
    await Promise.all([traffic.recovered(), pause(WARM_UP_MS)]);
    await traffic.stop();
    await pause(IDLE_MS);
    const before = await levelAtRest(rig, traffic, Infinity);

    traffic = rig.startTraffic();
    for (const fault of each) await inflict(rig, traffic, fault);
    const together = /(validator|agent): nonsense|database: (reset|disk full)|^SIGHUP$/;
    await inflict(rig, traffic, ...each.filter((fault) => together.test(fault.name)));
    const after = await levelAtRest(rig, traffic, before.descriptors);

    traffic = rig.startTraffic();
    for (let kills = 0; kills < KILLS; kills++) {
      await traffic.recovered();
      await gateway.restart('SIGKILL');
    }
    await traffic.recovered();
    await traffic.stop();

    const answers = { ...witness.answers };
    const counts = await countFaults(rig);
    const audit = await runCli(['audit', 'verify', '--config', config]);
    const report = {
      store: name,
      secs: Math.round((Date.now() - startedAt) / 1000),
      faults: each.length + 1 + KILLS,
      requests: Object.values(answers).reduce((sum, count) => sum + count),
      answers,
      reachedAgent: witness.admitted.length,
      toolRuns: witness.runs.length,
      writesAcknowledged: witness.acknowledged.length,
      counts,
      before,
      after,
      audit: audit.stdout.trim(),
    };
    process.stdout.write(`${JSON.stringify(report, null, 2)}\n`);

    expect(Object.entries(counts).filter(([, count]) => count !== 0)).toEqual([]);
    expect(audit.code).toBe(0);
    expect(gateway.stderr).toBe('');
    expect(gateway.stdout.match(/.*"internal_error".*/)?.[0]).toBeUndefined();
    expect(answers['never answered']).toBeUndefined();
    expect(after.streams).toBe(0);
    expect(after.descriptors).toBeLessThanOrEqual(before.descriptors);
    const cached = CACHED_MIB_A_SESSION * Number(/in (\d+) sessions/.exec(audit.stdout)[1]);
    expect(after.heldMiB).toBeLessThanOrEqual(before.heldMiB + SPARE_MIB + cached);
  },
  600_000 + 30 * FAULT_MS,
);
