// CPU time of one static decision with 1,000 tools declared. Run `npm run build` first.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { loadPolicy } from '../dist/src/config/policy-file.js';
import { decide, startFlow } from '../dist/src/policy/index.js';
import { median } from './harness/report.js';
import { scratch } from './harness/stage.js';

const TOOLS = 1000;
const CALLS = 100_000;
const ROUNDS = 5;
const BUDGET_MICROSECONDS = 20;

const kinds = [
  { name: 'safe', outcome: 'release', entry: 'risk = "safe"\ndelta = {}' },
  { name: 'tainting', outcome: 'release', entry: 'risk = "safe"' },
  { name: 'path selector', outcome: 'release', suffix: '(path:/docs/*|*.md)', entry: '' },
  { name: 'wildcard name', outcome: 'release', suffix: '*', entry: '' },
  {
    name: 'parameters',
    outcome: 'release',
    entry: 'parameters = { required = ["path"], properties = { path = { type = "string" } } }',
  },
  {
    name: 'trust, audience and effects',
    outcome: 'release',
    entry:
      'requires = { trust = "trusted", audience = { contains = ["$to"] } }\neffects = ["sent"]',
  },
  { name: 'needs a person', outcome: 'ask', entry: 'risk = "mutating"' },
  { name: 'denied', outcome: 'deny', entry: 'risk = "dangerous"' },
];

const tools = Array.from({ length: TOOLS }, (_, i) => ({
  tool: `mcp/server/tool_${i}_x`,
  kind: kinds[i % kinds.length],
}));

function load() {
  const entries = tools.map(
    ({ tool, kind }) => `[[policy.tool]]\nname = "${tool}${kind.suffix ?? ''}"\n${kind.entry}`,
  );
  const deny = '[[policy.deny]]\ntool = "*(path:*/.ssh/*)"';
  const file = join(scratch, 'policy.toml');
  writeFileSync(file, ['[policy]\nversion = 2', deny, ...entries].join('\n'));
  return loadPolicy(file);
}

const policy = await load();
const state = { flow: startFlow(policy), grants: [], covers: [] };
const answers = new Map();

function microsecondsPerCall(calls, outcome) {
  const before = process.cpuUsage();
  for (let i = 0; i < CALLS; i++) {
    const decision = decide(policy, state, calls[i % calls.length], answers);
    if (decision.outcome !== outcome) throw new Error(`Got ${decision.outcome}, not ${outcome}.`);
  }
  const { user, system } = process.cpuUsage(before);
  return (user + system) / CALLS;
}

for (const kind of kinds) {
  const calls = tools
    .filter((one) => one.kind === kind)
    .map(({ tool }) => ({
      tool,
      arguments: { path: '/docs/guide/intro.md', to: 'ada@example.com' },
      key: tool,
      actor: 'agent',
      canHoldResult: true,
      external: false,
    }));
  const rounds = Array.from({ length: ROUNDS }, () => microsecondsPerCall(calls, kind.outcome));
  const cost = median(rounds);
  console.log(`${kind.name.padEnd(30)}${cost.toFixed(1).padStart(5)} µs`);
  if (cost >= BUDGET_MICROSECONDS) process.exitCode = 1;
}
