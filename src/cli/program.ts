import { readFileSync } from 'node:fs';
import { Command, CommanderError } from 'commander';
import { packagePath } from '../config/package-path.js';
import { ConfigError, messageOf, Refusal } from '../core/errors.js';

/** Loaded by name, so that starting one command does not pay for the others. */
const commands = new Map<string, () => Promise<{ command: Command }>>([
  ['serve', () => import('./serve.js')],
  ['demo', () => import('./demo.js')],
  ['init', () => import('./init.js')],
  ['hook', () => import('./hook.js')],
  ['keys', () => import('./keys.js')],
  ['doctor', () => import('./doctor.js')],
  ['mock-auth', () => import('./mock-auth.js')],
  ['policy', () => import('./policy.js')],
  ['approvals', () => import('./approvals.js')],
  ['sessions', () => import('./sessions.js')],
  ['conversations', () => import('./conversations.js')],
  ['audit', () => import('./audit.js')],
]);

const COULD_NOT_RUN = 2;

function throwInsteadOfExiting(command: Command): void {
  command.exitOverride().commands.forEach(throwInsteadOfExiting);
}

async function run(): Promise<void> {
  // As in `postern audit list | head`.
  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') throw error;
    process.exit();
  });

  const manifest = JSON.parse(readFileSync(packagePath('package.json'), 'utf8')) as {
    version: string;
  };
  const program = new Command('postern')
    .description('An identity-fenced gateway for AI agents.')
    .version(manifest.version);

  const named = commands.get(process.argv[2] ?? '');
  for (const load of named ? [named] : commands.values())
    program.addCommand((await load()).command);

  throwInsteadOfExiting(program);
  await program.parseAsync();
}

function report(error: unknown): void {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : COULD_NOT_RUN;
    return;
  }
  const reason = error instanceof Refusal && error.reason ? ` (${error.reason})` : '';
  const expected = error instanceof ConfigError || error instanceof Refusal;
  console.error(expected ? `postern: ${messageOf(error)}${reason}` : error);
  process.exitCode = COULD_NOT_RUN;
}

// `serve` starts each of its workers so.
if (process.argv[2] === '--worker' && process.send) void import('./workers/main.js');
else run().catch(report);
