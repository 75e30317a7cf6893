import { existsSync, readdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { ConfigError } from '../../core/errors.js';
import { hookAgents } from '../hook/run.js';

export const agents = [...hookAgents, 'opencode'] as const;

export type Agent = (typeof agents)[number];

/** Each agent's settings, in this package's `config/AGENT`, and by the same name in its own folder. */
export const fileNames = {
  'claude-code': 'settings.json',
  codex: 'hooks.json',
  gemini: 'settings.json',
  cursor: 'hooks.json',
  opencode: 'postern.js',
} as const;

/** An empty variable counts as unset. */
const env = (name: string) => (process.env[name] === '' ? undefined : process.env[name]);

/** Claude Code's hooks here run even if a repository's settings say `disableAllHooks`. */
export const managedFolder =
  process.platform === 'darwin'
    ? '/Library/Application Support/ClaudeCode'
    : process.platform === 'win32'
      ? 'C:\\Program Files\\ClaudeCode'
      : '/etc/claude-code';

const dropIns = join(managedFolder, 'managed-settings.d');

const under = (folder: string | undefined, name: string) => folder && join(folder, name);

function userFolder(agent: Agent): string | undefined {
  const home = env('HOME') ?? env('USERPROFILE');
  return {
    'claude-code': env('CLAUDE_CONFIG_DIR') ?? under(home, '.claude'),
    codex: env('CODEX_HOME') ?? under(home, '.codex'),
    gemini: under(env('GEMINI_CLI_HOME') ?? home, '.gemini'),
    cursor: under(home, '.cursor'),
    opencode: under(env('XDG_CONFIG_HOME') ?? under(home, '.config'), 'opencode/plugins'),
  }[agent];
}

const projectFolders = {
  'claude-code': '.claude',
  codex: '.codex',
  gemini: '.gemini',
  cursor: '.cursor',
  opencode: '.opencode/plugins',
};

export function defaultFile(agent: Agent): string {
  if (agent === 'claude-code') return join(dropIns, 'postern.json');
  const file = under(userFolder(agent), fileNames[agent]);
  if (!file) throw new ConfigError('HOME is not set. Name the file: --install FILE');
  return file;
}

/** The files of this name that the agent would read if it started here, the weakest first. */
export function filesOf(agent: Agent, name: string = fileNames[agent]): string[] {
  const files = [under(userFolder(agent), name), join(projectFolders[agent], name)];
  if (agent === 'claude-code') {
    files.push('.claude/settings.local.json', join(managedFolder, 'managed-settings.json'));
    const managed = existsSync(dropIns) ? readdirSync(dropIns).sort() : [];
    files.push(...managed.filter((one) => one.endsWith('.json')).map((one) => join(dropIns, one)));
  }
  return [...new Set(files.flatMap((file) => (file && existsSync(file) ? resolve(file) : [])))];
}
