import { Command, Option } from 'commander';
import { loadSettings, settingsFile } from '../config/load.js';
import type { Flags } from '../config/overrides.js';
import { stillShared } from '../config/profiles.js';
import { visible } from '../core/text.js';
import { createAuthDispatcher, createDispatcher } from '../http/outbound.js';
import { routesOf } from '../server/snapshot.js';
import type { Finding } from '../testing/index.js';
import { agents, type Agent } from './agents/places.js';
import { checkAgent, checkAgents } from './doctor/agents.js';
import { checkConsole } from './doctor/console.js';
import { checkIdentity } from './doctor/identity.js';
import { checkWildcards } from './doctor/routes.js';
import {
  checkListener,
  checkPolicy,
  checkStore,
  checkUpstreams,
  checkWorkers,
} from './doctor/services.js';
import { readToken } from './doctor/stdin.js';

export const command = new Command('doctor')
  .description('Check the config and all that it names. Pipe in a token to try that too.')
  .option('--config <file>', 'the config file (default: ./postern.toml, if it exists)')
  .option('--profile <name>', 'the kind of server, as for serve')
  .option('--wait', 'wait for the token on stdin however long it takes')
  .addOption(new Option('--for <agent>', 'check only this coding agent').choices(agents))
  .action(
    async ({ wait = false, for: agent, ...flags }: Flags & { wait?: boolean; for?: Agent }) => {
      if (agent) {
        conclude(await checkAgent(agent));
        return;
      }
      const settings = loadSettings(flags);
      const source = settingsFile(flags) ?? 'the environment';
      const table = routesOf(settings, source);
      print([{ check: 'config', result: 'ok', detail: `read from ${source}` }]);
      if (settings.profile) {
        print([{ check: 'profile', result: 'warn', detail: stillShared(settings.profile) }]);
      }

      const dispatcher = createDispatcher(settings);
      const authDispatcher = createAuthDispatcher(settings);
      const checks = [
        checkListener(settings),
        Promise.resolve(checkWorkers(settings)),
        checkConsole(settings, dispatcher),
        Promise.resolve(checkWildcards(settings, table)),
        checkPolicy(settings),
        checkUpstreams(settings),
        checkStore(settings),
        checkAgents(),
        checkIdentity(settings, authDispatcher, readToken({ wait })),
      ];
      const findings = (await Promise.all(checks)).flat();
      await Promise.all([dispatcher.destroy(), authDispatcher.destroy()]);
      conclude(findings);
    },
  );

function conclude(findings: readonly Finding[]): void {
  print(findings);
  const failed = findings.filter(({ result }) => result === 'fail').length;
  console.log(failed === 0 ? '\nNo check failed.' : `\nFailed checks: ${failed}.`);
  if (failed > 0) process.exitCode = 1;
}

const marks = { ok: 'ok  ', warn: 'warn', fail: 'FAIL' };

function print(findings: readonly Finding[]): void {
  for (const { check, result, detail } of findings) {
    const lines = `${check}: ${detail}`.split('\n').map(visible);
    console.log(`${marks[result]}  ${lines.join('\n      ')}`);
  }
}
