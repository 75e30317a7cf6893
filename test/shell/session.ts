import { fileURLToPath } from 'node:url';
import { readPolicy } from '../../src/config/policy-file.js';
import { decide, isTainted, startFlow } from '../../src/policy/index.js';

export const APP = '/home/me/app';
const presets = {};
beforeAll(async () => {
  for (const name of ['coding-agent', 'coding-agent-strict']) {
    const file = new URL(`../../config/policies/${name}.toml`, import.meta.url);
    presets[name] = await readPolicy(fileURLToPath(file));
  }
});

export const sh = (command, rest = {}) => ['host/agent/shell_run', { command, ...rest }];
export const write = (file_path) => ['host/claude-code/Write', { file_path }];
export const fetchOf = (url) => ['host/claude-code/WebFetch', { url }];
const asCall = (call) => (typeof call === 'string' ? sh(call) : call);

/** No tool runs here: these are decisions alone. */
export function sessionIn(workspace, preset = 'coding-agent') {
  const policy = presets[preset];
  const state = { workspace, flow: startFlow(policy), grants: [], covers: [] };
  const judge = (written, cwd = undefined) => {
    const [tool, args] = asCall(written);
    const key = JSON.stringify([tool, args, cwd]);
    const call = { tool, arguments: args, key, cwd, actor: 'agent', canHoldResult: true };
    const decision = decide(policy, state, call, new Map());
    if (decision.outcome === 'release') state.flow = decision.flow;
    return decision;
  };
  return {
    outcome: (call, cwd) => judge(call, cwd).outcome,
    scopes: (call) => judge(call).grantOptions.map(({ scope }) => scope),
    /** Takes the widest grant on offer, which must release the call. */
    grant(call) {
      state.grants.push({ ...judge(call).grantOptions.at(-1), id: `${state.grants.length}` });
      expect(judge(call).outcome).toBe('release');
    },
    taint: () => judge(['host/agent/web_search', { query: 'x' }]),
    clearTaint: () => (state.flow = startFlow(policy)),
    isTainted: () => isTainted(policy, state.flow),
  };
}
