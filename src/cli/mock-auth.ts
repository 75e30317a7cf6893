import { once } from 'node:events';
import { Command } from 'commander';
import { readText } from '../config/files.js';
import { parseListen } from '../core/address.js';
import { ConfigError, messageOf } from '../core/errors.js';
import { startMockAuth, type MockAuthOptions } from '../testing/mock-auth.js';

type Tokens = NonNullable<MockAuthOptions['tokens']>;

interface Flags {
  readonly listen: string;
  readonly tokens?: string;
  readonly serviceKey?: string;
}

const sampleTokens: Tokens = {
  'ada-token': { user_id: 'human:ada', email: 'ada@example.com', roles: ['member', 'approver'] },
  'agent-token': { user_id: 'agent-1', email: null, roles: ['agent-user'] },
};

const controls = `
Controls:
  POST /_mock/mode      {"mode": "normal" | "outage" | "hang" | "garbage"}
  POST /_mock/tokens    {"TOKEN": {"user_id", "email", "roles", "resources"}}
  POST /_mock/revoke    {"token": "TOKEN"}
  POST /_mock/reset
  GET  /_mock/requests`;

export const command = new Command('mock-auth')
  .description('Run a mock validate service, for tests in any language.')
  .option('--listen <host:port>', 'where to listen; port 0 picks a free one', '127.0.0.1:8090')
  .option('--tokens <file>', 'JSON: {"TOKEN": {"user_id", "email", "roles", "resources"}}')
  .option('--service-key <key>', 'refuse calls without this X-Service-Key')
  .addHelpText('after', controls)
  .action(async ({ listen, tokens: file, serviceKey }: Flags) => {
    const tokens = file === undefined ? sampleTokens : readTokens(file);
    const mock = await startMockAuth({ ...parseListen(listen), tokens, serviceKey }).catch(
      (error: unknown) => {
        throw new ConfigError(`The mock cannot start: ${messageOf(error)}`);
      },
    );
    const stopped = Promise.race([once(process, 'SIGINT'), once(process, 'SIGTERM')]);
    console.log(`Mock auth is listening on ${mock.url}`);
    if (file === undefined) console.log(`Sample tokens: ${Object.keys(tokens).join(', ')}`);
    console.log(controls);
    await stopped;
    await mock.close();
  });

function readTokens(file: string): Tokens {
  const text = readText(file);
  try {
    return Object(JSON.parse(text)) as Tokens;
  } catch {
    throw new ConfigError(`${file}: This is not JSON. Write {"TOKEN": {"user_id": "…"}}.`);
  }
}
