import { posix } from 'node:path';
import { impliedBy } from '../shell/families.js';
import { isInside, isMemory, isOrdinaryFile, isScratch, projectAt } from '../shell/places.js';
import type { ShellCommand } from '../shell/types.js';
import { isGlob } from '../shell/word.js';
import type { Case, Script } from './case.js';
import type { GrantScope } from './types.js';

/** One thing that a grant can name. */
export interface Permit {
  readonly scope: GrantScope;
  readonly cover?: string;
  /** The least leniency with which it counts in a tainted session. */
  readonly outlastsTaintAt: number;
}

/** By an entry's `after_taint`. */
export const leniency = { ask: 0, unset: 1, grant: 2 } as const;

export const leniencyOf = (afterTaint: Case['afterTaint']) => leniency[afterTaint ?? 'unset'];

/** Something that a call does, which any of these permits allows. With none, only a `call` grant does. */
export type Need = readonly Permit[];

/** The commands that make a script need approval. Reads do only where they are not exempt. */
export function commandsAtStake(script: Script): readonly ShellCommand[] {
  if (script.class === 'read-only') return script.commands;
  return script.commands.filter((command) => command.class !== 'read-only');
}

export function needsOf(judged: Case): Need[] {
  const { entry, risk, script, files, read, hosts } = judged;
  const needs = hosts.map(hostNeed);
  if (judged.mayShowCredentials) needs.push([]);
  if (risk !== 'mutating') return needs;
  if (script) return needs.concat(commandsAtStake(script).flatMap((one) => toRun(judged, one)));
  needs.push(...(read?.saves ?? files ?? []).map((file) => toChange(judged, file)));
  if (read)
    return [...needs, [{ scope: 'prefix', cover: read.cover, outlastsTaintAt: leniency.unset }]];
  // The `writes` of an entry that only may match cannot stand in for what the selected one needs.
  if (files && (entry.writes || entry.risk !== 'mutating')) return needs;
  return [...needs, [{ scope: 'tool', outlastsTaintAt: leniency.grant }]];
}

function hostNeed(host: string | undefined): Need {
  return host ? [{ scope: 'host', cover: host, outlastsTaintAt: leniency.ask }] : [];
}

function toChange({ state }: Case, file: string): Need {
  const folder = posix.dirname(file);
  const inFolder = (outlastsTaintAt: number): Need =>
    isGlob(folder) ? [] : [{ scope: 'folder', cover: folder, outlastsTaintAt }];
  // Written after taint, a note would carry it into every later session.
  if (isMemory(file)) return inFolder(leniency.grant);
  if (!isOrdinaryFile(file)) return [];
  const project = projectAt(state.workspace);
  if (project && (file === project || isInside(project, file) || isScratch(file))) {
    return [{ scope: 'workspace', cover: project, outlastsTaintAt: leniency.unset }];
  }
  return inFolder(leniency.unset);
}

function toRun(judged: Case, command: ShellCommand): Need[] {
  const { state } = judged;
  const { prefix, only, writes, hosts, purposes } = command;
  // `gh api` can read or write, and its prefix is granted for reading.
  if (purposes.includes('egress') && only === undefined) return [[]];
  const outlastsTaintAt = only === 'fetches' || only === 'shows' ? leniency.unset : leniency.grant;
  const prefixNeed = (cover: string): Need => [{ scope: 'prefix', cover, outlastsTaintAt }];
  const byPrefix = prefix ? prefixNeed(prefix) : [];
  if (writes.length === 0) {
    const implied = impliedBy(prefix);
    return [byPrefix, ...(implied ? [prefixNeed(implied)] : []), ...hosts.map(hostNeed)];
  }
  if (state.workspace === undefined) return [writes.every(isOrdinaryFile) ? byPrefix : []];

  const places = writes.map((file) => toChange(judged, file));
  if (only === 'edits') return places;
  const inWorkspace = places.find(([permit]) => permit?.scope === 'workspace');
  const outside = places.filter(([permit]) => permit?.scope !== 'workspace');
  return [only === 'tidies' && inWorkspace ? [...byPrefix, ...inWorkspace] : byPrefix, ...outside];
}
