import { readKeyPair } from '../../config/certificates.js';
import { readOnce, readText } from '../../config/files.js';
import type { Settings, SettingsInput } from '../../config/settings.js';
import { ConfigError } from '../../core/errors.js';
import { compile, type Compiled } from '../../server/snapshot.js';

/** All that a worker runs on. It reads no file itself, so a late one is like the others. */
export interface Plan {
  readonly input: SettingsInput;
  readonly source: string;
  readonly files: Map<string, string>;
}

/** Reads and checks whatever a worker would, so that none takes up what another refuses. */
export async function makePlan(
  load: () => SettingsInput,
  source: string,
  before?: Plan,
): Promise<{ plan: Plan; compiled: Compiled }> {
  const files = new Map<string, string>();
  readOnce(files);
  const input = load();
  const compiled = await compile(input, source);
  const { tls, ca } = compiled.settings;
  if (tls) readKeyPair(tls);
  // The authorities are fixed at the start.
  if (ca !== undefined) files.set(ca, before?.files.get(ca) ?? readText(ca));

  const faults = [...unshareable(compiled.settings)];
  if (faults.length > 0) throw new ConfigError(faults.map((f) => `${source}: ${f}`).join('\n'));
  return { plan: { input, source, files }, compiled };
}

/** What lives in one process, and would be wrong if each worker had its own. */
export function* unshareable({ store, limits, route, mcp }: Settings): Generator<string> {
  const orOne = 'or set workers = 1.';
  if (store !== undefined && !store.startsWith('postgres://')) {
    yield `store: Workers cannot share SQLite, where the guard, sign-ins, conversations and assertions keep their state by default. Name a postgres:// store, ${orOne}`;
  }
  const countsAlone = `Each worker would count alone. Name a postgres:// store, ${orOne}`;
  if (!store && limits.requests_per_minute) yield `limits.requests_per_minute: ${countsAlone}`;
  for (const { match, requests_per_minute, max_in_flight } of route) {
    if (!store && requests_per_minute) yield `requests_per_minute of "${match}": ${countsAlone}`;
    if (max_in_flight) {
      yield `max_in_flight of "${match}": Each worker would count alone. Remove it, ${orOne}`;
    }
  }
  for (const { name, command } of mcp) {
    if (!command) continue;
    yield `command of the mount "${name}": A stdio server belongs to one process. Mount it over HTTP, ${orOne}`;
  }
}
