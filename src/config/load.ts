import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { ConfigError } from '../core/errors.js';
import { crossCheck } from './cross-checks.js';
import { expandVariables } from './expand.js';
import { explainIssues, inPlainWords, keyOf, type Issue } from './issues.js';
import { applyOverride, overridesOf, variables } from './overrides.js';
import type { Environment, Flags } from './overrides.js';
import { withProfile } from './profiles.js';
import { settingsSchema, type Settings, type SettingsInput } from './settings.js';
import { readToml } from './toml.js';

const DEFAULT_FILE = 'postern.toml';
const DEFAULT_STORE = '.postern/postern.db';

/** Where the value at a path came from. */
interface Origins {
  nameOf(path: Issue['path']): string;
  /** What a relative path there is relative to. */
  folderOf(path: Issue['path']): string;
}

/** The file that `flags` name, else `./postern.toml` if there is one. */
export function settingsFile({ config }: Flags): string | undefined {
  return config ?? (existsSync(DEFAULT_FILE) ? DEFAULT_FILE : undefined);
}

/** Flags over the environment over the file. Every path in the result is absolute. */
export function loadSettings(flags: Flags = {}, env: Environment = process.env): Settings {
  const file = settingsFile(flags);
  return settingsFrom(
    file === undefined ? {} : readToml(file).value,
    { ...flags, config: file },
    env,
  );
}

function settingsFrom(written: Record<string, unknown>, flags: Flags, env: Environment): Settings {
  const file = flags.config;
  const { value, issues } = expandVariables(written, env, dirname(file ?? '.'));
  const overrides = overridesOf(value, flags, env);
  for (const override of overrides) applyOverride(value, override);

  const overrideAt = (path: Issue['path']) =>
    overrides.findLast((override) => override.path.every((step, i) => step === path[i]));
  const origins: Origins = {
    nameOf: (path) => overrideAt(path)?.source ?? file ?? 'settings',
    folderOf: (path) => (overrideAt(path) || file === undefined ? '.' : dirname(file)),
  };

  const unresolved = issues.filter(({ path }) => !overrideAt(path));
  if (unresolved.length > 0) throw explainIssues({ issues: unresolved }, file ?? '');
  return check(value, origins, env);
}

/**
 * Loads the settings at each call, for reloads. A file that has gone or been emptied since is an
 * error, though the environment may give enough to run on.
 */
export function settingsLoader(given: Flags): () => Settings {
  const config = settingsFile(given);
  let hadSettings = false;
  return () => {
    const written = config === undefined ? {} : readToml(config).value;
    const hasSettings = Object.keys(written).length > 0;
    if (hadSettings && !hasSettings) {
      throw new ConfigError(`${config ?? ''}: This is empty now. To run without it, restart.`);
    }
    hadSettings = hasSettings;
    return settingsFrom(written, { ...given, config }, process.env);
  };
}

/** For settings given in code: no environment is read, and paths are the working folder's. */
export function resolveSettings(input: SettingsInput): Settings {
  return check(input, { nameOf: () => 'settings', folderOf: () => '.' }, {});
}

function check(input: Record<string, unknown>, origins: Origins, env: Environment): Settings {
  const whole = withProfile(input, env);
  if (whole.issues.length > 0) throw explainIssues(whole, `the ${String(input.profile)} profile`);
  // Compiling a parser for each table takes longer than the one reading that it would serve.
  const reading = { error: withVariables, jitless: true };
  const { data, error } = settingsSchema.safeParse(whole.value, reading);
  const issues = error ? error.issues : crossCheck(data);
  if (error || issues.length > 0) throw explainIssues({ issues }, (path) => origins.nameOf(path));
  return withAbsolutePaths(data, origins);
}

/** A table may exist only because a variable set one of its other keys. */
const withVariables: typeof inPlainWords = (issue) => {
  const variable = issue.input === undefined && variables[keyOf(issue.path ?? [])];
  return variable ? `This is required. Add it, or set ${variable}.` : inPlainWords(issue);
};

function withAbsolutePaths(settings: Settings, origins: Origins): Settings {
  const { ca, tls, guard, store = needsKeeping(settings) ? DEFAULT_STORE : undefined } = settings;
  const absolute = (path: string, ...key: string[]) => resolve(origins.folderOf(key), path);
  const isFile = store !== undefined && store !== ':memory:' && !store.startsWith('postgres://');
  return {
    ...settings,
    store: isFile ? absolute(store, 'store') : store,
    ca: ca && absolute(ca, 'ca'),
    tls: tls && { cert: absolute(tls.cert, 'tls'), key: absolute(tls.key, 'tls') },
    mcp: settings.mcp.map((mount) =>
      mount.command ? { ...mount, cwd: absolute(mount.cwd ?? '.', 'mcp') } : mount,
    ),
    guard: guard && { ...guard, policy: absolute(guard.policy, 'guard', 'policy') },
  };
}

/** Sessions, sign-ins, or the keys that sign assertions. */
function needsKeeping({ guard, identity, route, upstream }: Settings): boolean {
  return (
    guard !== undefined ||
    identity.login !== undefined ||
    upstream?.assertion === true ||
    route.some((each) => each.creates ?? each.bind ?? each.bind_prefix ?? each.upstream?.assertion)
  );
}
