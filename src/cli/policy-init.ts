import { writeFileSync } from 'node:fs';
import { Command, InvalidArgumentError, Option } from 'commander';
import { upstreamUrl } from '../config/fields.js';
import { ConfigError, messageOf } from '../core/errors.js';
import { plainName, type Draft } from './draft/draft.js';
import { comments, policyText, settingsText } from './draft/toml.js';

interface Options {
  readonly openapi?: string;
  readonly mcp?: string;
  readonly name?: string;
  readonly upstream?: string;
  readonly tokenEnv?: string;
  readonly routes?: string;
}

export const command = new Command('init')
  .description("Draft a policy, and its routes or mount, from a service's own description.")
  .addOption(
    new Option('--openapi <file>', 'an OpenAPI 3 description, JSON or YAML').conflicts('mcp'),
  )
  .option('--mcp <url>', 'an MCP server, over Streamable HTTP')
  .option('--name <name>', "the namespace of its tools (default: the service's name)", parseName)
  .addOption(
    new Option('--upstream <url>', "in place of the description's servers").conflicts('mcp'),
  )
  .addOption(
    new Option('--token-env <name>', "the variable with the MCP server's bearer token").conflicts(
      'openapi',
    ),
  )
  .option('--routes <file>', 'write the routes or mount to this new file, and not as a comment')
  .action(async (options: Options) => {
    const draft = await draftFrom(options);
    const settings = settingsText(draft);
    if (options.routes !== undefined) writeNewFile(options.routes, settings);
    const appendix = `\n${comments(['For postern.toml:', '', ...settings.trimEnd().split('\n')])}`;
    process.stdout.write(policyText(draft) + (options.routes === undefined ? appendix : ''));
  });

/** Each reader is loaded only when asked for, so the other policy commands start without them. */
async function draftFrom({ openapi, mcp, upstream, name, tokenEnv }: Options): Promise<Draft> {
  if (openapi !== undefined) {
    const { draftFromOpenApi } = await import('./draft/openapi.js');
    return draftFromOpenApi(openapi, {
      name,
      upstream: upstream && parseUrl('--upstream', upstream),
    });
  }
  if (mcp === undefined)
    throw new ConfigError('Name the service with --openapi FILE or --mcp URL.');
  const { draftFromMcp } = await import('./draft/mcp.js');
  return draftFromMcp(new URL(parseUrl('--mcp', mcp)), { name, tokenEnv });
}

function parseName(name: string): string {
  if (name !== '' && name === plainName(name)) return name;
  throw new InvalidArgumentError('Use letters, digits and "_", with "-" or "." between them.');
}

/** Not a parser for commander, whose message would quote a URL that may hold a password. */
function parseUrl(flag: string, value: string): string {
  const { data, error } = upstreamUrl.safeParse(value);
  if (error) throw new ConfigError(`${flag}: ${error.issues.map(messageOf).join(' ')}`);
  return data;
}

function writeNewFile(path: string, text: string): void {
  try {
    writeFileSync(path, text, { flag: 'wx' });
  } catch (error) {
    const exists = (error as NodeJS.ErrnoException).code === 'EEXIST';
    throw new ConfigError(`${path}: ${exists ? 'It exists. Name a new file.' : messageOf(error)}`);
  }
}
