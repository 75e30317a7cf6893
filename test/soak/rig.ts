import { readFileSync } from 'node:fs';
import { Agent } from 'undici';
import { onCleanup } from '../support/cleanup.js';
import { runCli } from '../support/cli.js';
import { guardedConfig } from '../support/served.js';
import { OWNER_KEY } from './clients.js';
import { startServices } from './services.js';
import { Supervisor } from './supervisor.js';
import { sender, startTraffic } from './traffic.js';
import { occurrences, SECRET, Witness } from './witness.js';

const TIMEOUT_MS = 1000;

const policyWith = (sanitizer, wipe) => `
[policy]
version = 2

[[policy.tool]]
name = "*/read"
risk = "safe"
delta = {}

[[policy.tool]]
name = "*/fetch"
risk = "safe"

[[policy.tool]]
name = "*/write"
risk = "mutating"
delta = {}

[[policy.tool]]
name = "*/wipe"
risk = "${wipe}"
delta = {}

[[policy.tool]]
name = "*/payroll"
delta = { audience = ["hr@example.com"] }

[[policy.sanitizer]]
name = "scrub"
on = ["tool_output"]
permits = { audience = { from = ["hr@example.com"], to = ["public"] } }

[policy.deployment]
confined_results = ["*/payroll"]

[externals]
timeout_ms = ${TIMEOUT_MS}

[externals.sanitizers.scrub]
url = "${sanitizer.url}"
`;

/** A gateway among services that can fail. The other options are for a control to spoil it with. */
export async function startRig({ store, scrub, wipe = 'dangerous', routes = [] }) {
  const witness = new Witness();
  const services = await startServices(witness, { scrub });
  const upstream = ({ url }) => ({
    url,
    headers_timeout_ms: TIMEOUT_MS,
    idle_timeout_ms: TIMEOUT_MS,
  });
  const config = guardedConfig({
    policy: policyWith(services.sanitizer, wipe),
    store,
    log_level: 'debug',
    upstream: upstream(services.agent),
    identity: {
      recheck_ms: 200,
      keys: [{ id: 'human:owner', token: OWNER_KEY }],
      validate: {
        url: services.validator.url,
        service_key: `${SECRET}.service`,
        timeout_ms: TIMEOUT_MS,
      },
    },
    route: [
      {
        match: 'POST /tools/{name}',
        tool: 'host/agent/{name}',
        upstream: upstream(services.tools),
      },
      ...routes,
    ],
    mcp: [
      { name: 'http', path: '/mcp/http', upstream: upstream(services.httpMcp) },
      {
        name: 'stdio',
        path: '/mcp/stdio',
        command: services.stdioMcp.command,
        // A process must start within it, under load.
        timeout_ms: 3 * TIMEOUT_MS,
        idle_timeout_ms: 3 * TIMEOUT_MS,
      },
    ],
    guard: { hold_ms: 50 },
    limits: {
      // Each errand opens a session, and one that a fault cuts short leaves its card or offer open.
      principal_sessions_per_hour: 1_000_000,
      principal_cards: 1_000_000,
      principal_offers: 1_000_000,
      header_timeout_ms: TIMEOUT_MS,
    },
  });
  const gateway = new Supervisor(config);
  await gateway.running;
  onCleanup(() => gateway.dismiss());

  const rig = { witness, services, gateway, config, store };
  const reader = new Agent({ keepAliveMaxTimeout: 500 });
  onCleanup(() => reader.destroy());
  return {
    ...rig,
    startTraffic() {
      const traffic = startTraffic(rig);
      onCleanup(traffic.stop);
      return traffic;
    },
    /** As the owner, on a connection that does not linger. */
    read: (path) => sender(rig, reader)(`/_postern${path}`, { token: OWNER_KEY }),
  };
}

async function lostWrites({ witness, read }, records) {
  const bySession = (items) => {
    const groups = new Map();
    for (const item of items)
      groups.set(item.sessionId, [...(groups.get(item.sessionId) ?? []), item]);
    return groups;
  };
  const recordsOf = bySession(records);
  let lost = 0;
  for (const [id, writes] of bySession(witness.acknowledged)) {
    const [view, history] = await Promise.all([
      read(`/sessions/${id}`),
      read(`/sessions/${id}/messages`),
    ]);
    const held = {
      view: view.json,
      messages: history.json.messages ?? [],
      records: recordsOf.get(id) ?? [],
    };
    lost += writes.filter(({ holds }) => !holds(held)).length;
  }
  return lost;
}

/** A call that may change something is on record before it runs, so no crash can hide it. */
function unrecordedRuns({ runs }, records) {
  const released = records.filter(({ kind, event }) => kind === 'decision' && event === 'allowed');
  const marks = new Set(released.map(({ subject }) => JSON.parse(subject).mark));
  return runs.filter(({ name, mark }) => name === 'write' && !marks.has(mark)).length;
}

/** Reads everything back once the traffic has stopped, and stops the gateway. All should be 0. */
export async function countFaults(rig) {
  const { witness, gateway, config, store, read } = rig;
  const listed = await runCli(['audit', 'list', '--json', '--config', config]);
  expect(listed).toMatchObject({ code: 0, stderr: '' });
  const records = listed.stdout
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));
  const writesLost = await lostWrites(rig, records);
  const metrics = await read('/metrics');
  expect(metrics.text).toContain('postern_requests_total');
  expect(await gateway.stop('SIGTERM')).toBe(0);

  const password = URL.canParse(store) && new URL(store).password;
  const stored = password ? '' : readFileSync(store, 'latin1');
  for (const text of [gateway.stdout, gateway.stderr, listed.stdout, metrics.text, stored]) {
    witness.inspect(text);
    if (password) witness.credentialLeaks += occurrences(text, password);
  }
  return {
    admittedWithoutCredential: witness.admittedWithoutCredential,
    runsWithoutRelease: witness.runsWithoutRelease,
    unrecordedRuns: unrecordedRuns(witness, records),
    withheldLeaks: witness.withheldLeaks,
    credentialLeaks: witness.credentialLeaks,
    writesLost,
    crashes: gateway.crashes,
  };
}
