import { existsSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { parse as parseToml } from 'smol-toml';
import { z } from 'zod';
import { createClient, PosternError } from '../../client/index.js';
import { readText } from '../../config/files.js';
import { hexDigest } from '../../core/digest.js';
import { canonicalJson } from '../../core/json.js';
import type { Finding } from '../../testing/index.js';
import { agents, filesOf, managedFolder, type Agent } from '../agents/places.js';
import {
  entriesOf,
  findOnPath,
  isPosterns,
  parseSettings,
  settingsFor,
  type AgentSettings,
  type Hook,
} from '../agents/settings.js';
import { askGateway, gatewayInEnvironment } from '../hook/gateway.js';
import { probe } from './probe.js';

interface Source {
  readonly file: string;
  readonly settings: AgentSettings;
}

/** One of Postern's hooks, and where it stands. */
interface Installed {
  readonly file: string;
  readonly event: string;
  readonly position: string;
  readonly hook: Hook;
}

/** Each agent that somebody has set up for Postern, as it would start in this folder. */
export async function checkAgents(): Promise<Finding[]> {
  const findings = await Promise.all(agents.filter(isSetUp).map(checkSettings));
  return findings.flat();
}

/** One agent's settings, and whether the gateway takes its key. */
export async function checkAgent(agent: Agent): Promise<Finding[]> {
  const gateway = await probe('gateway', async () => {
    // A question about a call that was never made, so that nothing is judged.
    const event = { hook_event_name: 'PermissionRequest', tool_name: 'doctor', tool_input: {} };
    await askGateway('codex', JSON.stringify({ ...event, session_id: 'doctor' }));
    await refusePersonsKey();
    return 'answers, and takes POSTERN_AGENT_KEY';
  });
  return [...(await checkSettings(agent)), gateway];
}

async function refusePersonsKey(): Promise<void> {
  const client = createClient(gatewayInEnvironment());
  const caller = await client.whoami().catch((error: unknown) => {
    // An agent token may not ask.
    if (!(error instanceof PosternError && error.code === 'forbidden')) throw error;
  });
  if (caller?.actor !== 'human') return;
  throw new Error(
    `POSTERN_AGENT_KEY is a person's (${caller.id}), so the agent could decide its own cards. Give it the agent's key.`,
  );
}

function isSetUp(agent: Agent): boolean {
  return filesOf(agent).some((file) => {
    try {
      return /postern|main\.js\S* hook /i.test(readText(file));
    } catch {
      return false;
    }
  });
}

async function checkSettings(agent: Agent): Promise<Finding[]> {
  let files: string[] = [];
  const finding = await probe(agent, () => {
    files = agent === 'opencode' ? guardingPlugins() : guardingFiles(agent);
    return `is guarded by ${files.join(' and ')}`;
  });
  if (agent !== 'claude-code' || files.every(isManaged)) return [finding];
  const detail = `A repository's "disableAllHooks" switches it off, unless it starts with --settings. ${mend(agent)}`;
  return [finding, { check: agent, result: 'warn', detail }];
}

const mend = (agent: Agent) => `Run: postern init --for ${agent} --install`;
const isManaged = (file: string) => file.startsWith(managedFolder);

function guardingPlugins(): string[] {
  const files = filesOf('opencode');
  if (files.length > 1) throw new Error(`Each call is judged twice: remove ${files[0]}`);
  const [file] = files;
  if (!file) throw new Error(`It has no plugin of Postern's. ${mend('opencode')}`);
  if (readText(file) === settingsFor('opencode')) return files;
  throw new Error(`${file} is not this version's plugin. ${mend('opencode')}`);
}

/** Fails with all that would let a call past the guard. */
function guardingFiles(agent: Agent): string[] {
  const sources = filesOf(agent).map((file) => ({
    file,
    settings: parseSettings(readText(file), file),
  }));
  const installed = sources.flatMap(hooksIn);
  if (installed.length === 0) throw new Error(`It has no hook of Postern's. ${mend(agent)}`);

  const wanted = hooksIn({ file: '', settings: parseSettings(settingsFor(agent), agent) });
  const faults = wanted.flatMap(({ event, hook }) => {
    const found = installed.filter((one) => one.event === event);
    const [first] = found;
    if (!first) return `There is no ${event} hook. ${mend(agent)}`;
    if (found.some((other) => other.hook.command !== first.hook.command)) {
      return `Each ${event} is judged twice: see ${found.map(({ file }) => file).join(' and ')}`;
    }
    const fault = faultOf(first.hook, hook);
    return fault ? `${first.file}: the ${event} hook ${fault}. ${mend(agent)}` : [];
  });
  if (agent === 'claude-code') faults.push(...claudeSwitches(sources, installed));
  if (agent === 'codex') faults.push(...codexSwitches(installed));
  if (agent === 'gemini') faults.push(...geminiSwitches(sources, installed));
  if (faults.length > 0) throw new Error(faults.join('\n'));
  return [...new Set(installed.map(({ file }) => file))];
}

function hooksIn({ file, settings }: Source): Installed[] {
  return Object.keys(settings.hooks ?? {}).flatMap((event) =>
    entriesOf(settings, event).flatMap((entry, group) =>
      (entry.hooks ?? [entry]).flatMap((hook, index) =>
        isPosterns(hook)
          ? {
              file,
              event,
              position: `${group}:${index}`,
              hook: { ...hook, matcher: entry.matcher },
            }
          : [],
      ),
    ),
  );
}

function faultOf(hook: Hook, wanted: Hook): string | undefined {
  const { command, matcher, timeout = 0 } = hook;
  if (!['', '*', '.*'].includes(matcher ?? '') || hook.if) return 'sees only some tools';
  if (hook.async || hook.asyncRewake) return 'runs in the background, where it cannot block';
  if (timeout < (wanted.timeout ?? 0)) return `needs a timeout of ${wanted.timeout}`;
  if (command === undefined) {
    return hook.onFailure === 'block' ? undefined : 'lets tools run while the gateway is down';
  }
  const guards = (one: Hook) => [
    one.command?.split(' hook ').at(-1),
    one.shell,
    one.onFailure,
    one.failClosed,
  ];
  if (!isDeepStrictEqual(guards(hook), guards(wanted))) return 'may not block when it fails';
  if (/^\(?postern /.test(command) && !findOnPath('postern')) return 'finds no postern on PATH';
  const paths = /(?:^\(?|[&.] )'([^']+)' '([^']+)' hook /.exec(command)?.slice(1) ?? [];
  const gone = paths.find((path) => !existsSync(path));
  return gone && `runs ${gone}, which is gone`;
}

function claudeSwitches(sources: Source[], installed: Installed[]): string[] {
  const managed = sources.filter(({ file }) => isManaged(file));
  const survives = installed.some(({ file }) => isManaged(file));
  const own = survives ? [] : sources.filter(({ file }) => !isManaged(file));
  const on = (key: string, among: Source[]) => {
    const last = among.findLast(({ settings }) => settings[key] !== undefined);
    return last?.settings[key] ? [`${last.file} has "${key}", so it is not guarded.`] : [];
  };
  return [
    ...on('disableAllHooks', [...own, ...managed]),
    ...(survives ? [] : on('allowManagedHooksOnly', managed)),
  ];
}

function geminiSwitches(sources: Source[], installed: Installed[]): string[] {
  const names = installed.map(({ hook }) => hook.name ?? hook.command);
  const isOff = ({ settings: { hooksConfig } }: Source) =>
    hooksConfig?.enabled === false || hooksConfig?.disabled?.some((name) => names.includes(name));
  return sources.filter(isOff).map(({ file }) => `${file} switches it off in "hooksConfig".`);
}

const hookState = z.object({ enabled: z.boolean(), trusted_hash: z.string() }).partial();
const codexConfig = z.object({
  features: z.object({ hooks: z.boolean().optional() }).optional(),
  hooks: z.object({ state: z.record(z.string(), hookState).optional() }).optional(),
});

function codexSwitches(installed: Installed[]): string[] {
  const configs = filesOf('codex', 'config.toml').map((file) => ({
    file,
    ...codexConfig.parse(parseToml(readText(file))),
  }));
  const isTrusted = ({ file, event, position, hook }: Installed) => {
    const name = event.replace(/\B[A-Z]/g, '_$&').toLowerCase();
    const { enabled, trusted_hash } =
      configs[0]?.hooks?.state?.[`${file}:${name}:${position}`] ?? {};
    if (trusted_hash === undefined || enabled === false) return false;
    // Trust ends when a hook changes. We know how Codex hashes one only in the form that `init` writes.
    const { type: _, command = '', timeout = 0, onFailure = '', ...edits } = hook;
    if (Object.values(edits).some((value) => value !== undefined)) return true;
    const hooks = [{ type: 'command', command, timeout, async: false, onFailure }];
    return trusted_hash === `sha256:${hexDigest(canonicalJson({ event_name: name, hooks }))}`;
  };
  const off = configs.filter(({ features }) => features?.hooks === false);
  const skipped = installed.filter((one) => !isTrusted(one)).map(({ event }) => event);
  return [
    ...off.map(({ file }) => `${file} switches hooks off in [features].`),
    ...(skipped.length > 0
      ? [`It skips ${skipped.join(', ')}: trust them in /hooks, in a current Codex.`]
      : []),
  ];
}
