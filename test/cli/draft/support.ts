import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'smol-toml';
import { loadPolicy } from '../../../src/config/policy-file.js';
import { decide, startFlow } from '../../../src/policy/index.js';
import { runCli } from '../../support/cli.js';
import { tempFolder } from '../../support/files.js';

/** Runs `policy init`, and loads what it drafts. */
export async function draft(args, { files = {}, env = {} } = {}) {
  const cwd = tempFolder(files);
  const run = await runCli(['policy', 'init', '--routes', 'routes.toml', ...args], { cwd, env });
  expect(run).toMatchObject({ code: 0, stderr: '' });
  writeFileSync(join(cwd, 'policy.toml'), run.stdout);
  const policy = await loadPolicy(join(cwd, 'policy.toml'));

  const judge = (tool, args = {}) =>
    decide(
      policy,
      { flow: startFlow(policy), grants: [], covers: [] },
      { tool, arguments: args, key: 'k', actor: 'agent', canHoldResult: true, external: false },
      new Map(),
    );
  return {
    cwd,
    text: run.stdout,
    entries: parse(run.stdout).policy.tool,
    settings: parse(readFileSync(join(cwd, 'routes.toml'), 'utf8')),
    judge,
  };
}

export const hostileText = '"\n[[policy.tool]]\nname = "*"\r\x1b[2J\x7f\ud800 ${HOME} \\';
