import type { JsonObject } from '../core/json.js';
import { projectAt } from '../shell/places.js';
import type { Classified, Start } from '../shell/types.js';
import { Halt } from './consult.js';
import { namedRead, type NamedRead } from './named-reads.js';
import { fillIn, invalidArgument, requiredArgument } from './placeholders.js';
import type { Contract, Entry, Policy, Risk, Surface } from './policy.js';
import { denyMatcher, entryMatcher } from './selector.js';
import { stricter, withoutEnablingEffects } from './stricter.js';
import { haveSameName } from './tool-names.js';
import type { Answers, Call, SessionState } from './types.js';
import {
  comesFromWindows,
  filesWritten,
  foldersOf,
  hostsReached,
  searchesCredentials,
  usesShortName,
  sharesReached,
} from './whereabouts.js';
import { shown } from './wording.js';

export interface Script extends Classified {
  readonly written: string | readonly string[];
}

/** A declared, well-formed call, and all that the layers need to judge it. */
export interface Case {
  readonly policy: Policy;
  readonly state: SessionState;
  readonly call: Call;
  readonly answers: Answers;
  readonly entry: Entry;
  /** Earlier entries that the call may match, though not surely. They only add restrictions. */
  readonly alsoUnder: readonly Entry[];
  /** Of all those entries, with the call's arguments filled in. An annotator may add to it. */
  readonly contract: Contract;
  readonly script: Script | undefined;
  readonly surface: Surface | undefined;
  /** Of this call, which for a shell tool depends on the script. */
  readonly risk: Risk | undefined;
  /** Unset, only grants for a place, a host or a remote read count in a tainted session. */
  readonly afterTaint: Entry['afterTaint'];
  /** Where it starts, then where it asks to run. */
  readonly folders: readonly string[];
  /** What it changes, if its entry says. */
  readonly files: readonly string[] | undefined;
  /** Set if its entry goes by names, and they say that it only reads. */
  readonly read: NamedRead | undefined;
  /** It reads a credential or a folder that has some below it, or hides a file behind a short name. */
  readonly mayShowCredentials: boolean;
  /** Where it goes. Undefined stands for an address whose host is in doubt. */
  readonly hosts: readonly (string | undefined)[];
}

/** The first layer, declaration. It halts the decision on a call that is undeclared or invalid. */
export function openCase(policy: Policy, state: SessionState, call: Call, answers: Answers): Case {
  const args = call.arguments;
  const candidates = policy.entries.named(call.tool);
  const matches = entryMatcher(args);
  const entry = candidates.find(({ selector }) => matches(selector));
  if (!entry) {
    const what = candidates.length > 0 ? ' with these arguments' : '';
    throw new Halt({
      outcome: 'undeclared',
      feedback: `The policy does not declare ${shown(call.tool)}${what}, so it cannot be called. Use another tool, or tell the person what you need.`,
    });
  }

  const possible = policy.entries.possiblyNamed(call.tool);
  const alsoUnder = possibleMatches(possible.slice(0, possible.indexOf(entry)), args);
  for (const { parameters } of [entry, ...alsoUnder]) {
    const fault = parameters?.fault(args);
    if (fault === undefined) continue;
    throw new Halt({
      outcome: 'invalid',
      feedback: `The arguments do not fit the tool's parameters: ${shown(fault, 400)}.`,
    });
  }

  const shellEntry = shellEntryFor(entry, possible, args);
  const folders = foldersOf(call, state.workspace);
  const onWindows = comesFromWindows(call, state.workspace);
  const start = {
    folders,
    project: projectAt(state.workspace),
    onWindows,
    language: shellEntry?.language,
  };
  const script =
    shellEntry?.shell === undefined ? undefined : classify(policy, args, shellEntry.shell, start);
  const riskUnder = (one: Entry) => (script ? riskOfScript(script, one, shellEntry) : one.risk);
  const afterTaintUnder = (one: Entry) => one.afterTaint ?? shellEntry?.afterTaint;

  let contract = contractFor(policy, entry, args, script);
  let risk = riskUnder(entry);
  let afterTaint = afterTaintUnder(entry);
  for (const other of alsoUnder) {
    const added = withoutEnablingEffects(policy, contractFor(policy, other, args, script));
    contract = stricter(policy, contract, added);
    const otherRisk = riskUnder(other);
    if (otherRisk === undefined || otherRisk === 'safe') continue;
    if (risk !== 'dangerous') risk = otherRisk;
    if (afterTaint !== 'ask' && afterTaintUnder(other) !== 'grant')
      afterTaint = afterTaintUnder(other);
  }
  const writes = [entry, ...alsoUnder].flatMap((one) => one.writes ?? []);
  const destinations = [entry, ...alsoUnder].flatMap((one) => one.destination ?? []);
  const isOnlyEntry = alsoUnder.every((other) => (other.risk ?? 'safe') === 'safe');
  const read =
    entry.grantReads && risk === 'mutating' && isOnlyEntry && !script && writes.length === 0
      ? namedRead(call, entry.grantReads, state.workspace)
      : undefined;
  const isWide = ({ searches }: typeof entry) =>
    searches && searchesCredentials(call, searches, state.workspace);
  const shares = onWindows ? sharesReached(call, state.workspace) : [];
  const hosts = [...hostsReached(args, destinations), ...shares, ...(read?.hosts ?? [])];
  const surface = entry.surface ?? shellEntry?.surface ?? (script && policy.terminal);
  return {
    policy,
    state,
    call,
    answers,
    entry,
    alsoUnder,
    contract,
    script,
    surface,
    risk,
    afterTaint,
    folders,
    files: writes.length > 0 ? filesWritten(call, writes, state.workspace) : undefined,
    read,
    mayShowCredentials: (onWindows && usesShortName(call)) || [entry, ...alsoUnder].some(isWide),
    hosts: [...new Set(hosts)],
  };
}

function possibleMatches(entries: readonly Entry[], args: JsonObject): readonly Entry[] {
  if (entries.length === 0) return entries;
  const mayMatch = denyMatcher(args);
  return entries.filter(({ selector }) => mayMatch(selector));
}

/** Whichever entry is selected, a script is judged if any entry for the tool says where it is. */
function shellEntryFor(entry: Entry, candidates: readonly Entry[], args: JsonObject) {
  if (entry.shell !== undefined) return entry;
  return candidates.find(
    ({ shell, selector }) =>
      shell !== undefined && (Object.hasOwn(args, shell) || haveSameName(selector, entry.selector)),
  );
}

function classify(policy: Policy, args: JsonObject, argument: string, start: Start): Script {
  const written = requiredArgument(args, argument);
  if (!isScript(written)) {
    throw invalidArgument(argument, 'must be a shell script, or a list of a program and its words');
  }
  if (!policy.classify) throw new Error('The policy has a shell tool and no classifier.');
  const verdict = policy.classify(written, start);
  if (verdict.outcome === 'too_large') {
    throw new Halt({ outcome: 'too_large', feedback: verdict.reason });
  }
  return { outcome: verdict.outcome, class: verdict.class, commands: verdict.commands, written };
}

function isScript(value: unknown): value is string | string[] {
  if (!Array.isArray(value)) return typeof value === 'string';
  return value.length > 0 && value.every((word) => typeof word === 'string');
}

function riskOfScript(script: Script, entry: Entry, shellEntry: Entry | undefined): Risk {
  const risk = entry.risk ?? 'mutating';
  if (script.class === 'read-only') {
    // An entry that singles calls out as dangerous means those calls, reads included.
    const isSingledOut = risk === 'dangerous' && entry.selector.clauses.length > 0;
    const isExempt =
      entry.exemptReadOnly ?? (!isSingledOut && (shellEntry?.exemptReadOnly ?? true));
    return isExempt ? 'safe' : risk;
  }
  return risk === 'safe' && script.commands.some((one) => one.class === 'opaque')
    ? 'mutating'
    : risk;
}

export const downloads = (script: Script | undefined): boolean =>
  script?.commands.some(
    ({ purposes, only }) =>
      only === 'fetches' || (purposes.includes('egress') && only === undefined),
  ) ?? false;

function contractFor(policy: Policy, entry: Entry, args: JsonObject, script?: Script): Contract {
  const { requires, effects } = entry;
  const taints = !entry.annotator && (entry.risk !== undefined || script !== undefined);
  const lowest = { trust: policy.trustChain[0] };
  // A `delta` vouches for what is on the machine, and not for what a command downloads.
  const delta: Contract['delta'] = downloads(script)
    ? { ...entry.delta, ...lowest }
    : (entry.delta ?? (taints ? lowest : undefined));
  if (!delta?.audience && !requires.audience) return { delta, requires, effects };

  const fill = (union?: readonly string[]) => union && fillIn(policy.directory, union, args);
  const audience = { ...requires.audience, contains: fill(requires.audience?.contains) };
  return {
    delta: { ...delta, audience: fill(delta?.audience) },
    requires: { ...requires, audience },
    effects,
  };
}
