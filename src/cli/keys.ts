import { Command, InvalidArgumentError } from 'commander';
import { stringify } from 'smol-toml';
import { visible } from '../core/text.js';
import { newKey } from '../identity/static-keys.js';

export const command = new Command('keys').description('Make static keys.');

command
  .command('new')
  .description('Print a random key, once, and the config lines that hold its hash.')
  .argument('<id>', 'whose key it is; an id that starts with "human:" is a person', parseName)
  .option('--role <role...>', 'a role that it holds, such as approver')
  .action((id: string, { role: roles = [] }: { role?: string[] }) => {
    const { token, sha256 } = newKey();
    console.log(`The key, which is not kept anywhere and cannot be shown again:\n\n${token}\n`);
    console.log('Add this to postern.toml:\n');
    console.log(stringify({ identity: { keys: [{ id, sha256, roles }] } }).trim());
  });

function parseName(id: string): string {
  if (id === '' || id !== id.trim() || id !== visible(id)) {
    throw new InvalidArgumentError('An id is visible text, with no space at either end.');
  }
  return id;
}
