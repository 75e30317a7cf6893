import { Option, type Command } from 'commander';
import { createClient, PosternError, type Client } from '../client/index.js';
import { ConfigError } from '../core/errors.js';
import { visible } from '../core/text.js';

const TOKEN_VARIABLE = 'POSTERN_CLIENT_TOKEN';

/** Gives a subcommand an action that talks to a running gateway. */
export function remoteAction(
  command: Command,
  action: (client: Client, args: string[], options: Record<string, string>) => Promise<void>,
): void {
  const url = new Option('--url <url>', 'the gateway').env('POSTERN_URL');
  command
    .addOption(url.default('http://127.0.0.1:8080'))
    // Not a flag, which other users of the machine could read.
    .addHelpText('after', `\nThe credential is read from ${TOKEN_VARIABLE}.`)
    .action(async () => {
      const options = command.opts<Record<string, string> & { url: string }>();
      const token = process.env[TOKEN_VARIABLE]?.trim();
      if (!token) throw new ConfigError(`Set ${TOKEN_VARIABLE} to your key or token.`);
      if (!/^https?:\/\//i.test(options.url))
        throw new ConfigError('--url must be an http(s) URL.');
      try {
        await action(createClient({ url: options.url, token }), command.args, options);
      } catch (error) {
        if (!(error instanceof PosternError)) throw error;
        console.error(`postern: ${visible(error.message)} (${error.code})`);
        process.exitCode = error.tryLater || error.signInAgain ? 2 : 1;
      }
    });
}

/** A heading and its labelled lines. They hold an agent's text, so nothing in them may hide. */
export function printBlock(heading: string, lines: Record<string, string | undefined>): void {
  const rows = Object.entries(lines).flatMap(([label, text]) =>
    text ? [`  ${label.padEnd(10)} ${visible(text)}`] : [],
  );
  console.log([visible(heading), ...rows, ''].join('\n'));
}
