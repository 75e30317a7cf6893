import { digest } from '../core/digest.js';
import { canonicalJson, onlyMembers } from '../core/json.js';
import { visible } from '../core/text.js';
import { describeFamily } from '../shell/families.js';
import { downloads, type Case } from './case.js';
import { isTainted } from './flow.js';
import { readerIn } from './named-reads.js';
import { leniency, leniencyOf, needsOf, type Need, type Permit } from './needs.js';
import type { Policy } from './policy.js';
import type { Grant, GrantOption, GrantPart, GrantScope } from './types.js';

/** More than a person can weigh at once. */
const MAX_COVERS = 16;
/** An option that has several parts goes by the first of these. */
const naming: readonly GrantScope[] = ['prefix', 'tool', 'workspace', 'folder', 'host'];
/** Arguments of a shell tool that do not change what runs. */
const asides = /^(?:description|justification|timeout(?:_ms)?|yield_time_ms|max_output_tokens)$/;

const partsOf = (grant: GrantOption): readonly GrantPart[] => [grant, ...(grant.also ?? [])];

/** A grant for a place is for every tool that edits, and one for reads names its own tools. */
function allows(grant: GrantOption, tool: string, scope: GrantScope, cover?: string): boolean {
  const asker = grant.tool.toLowerCase();
  const reader = scope === 'prefix' && cover !== undefined ? readerIn(cover) : undefined;
  const isForTool =
    scope === 'workspace' ||
    scope === 'folder' ||
    (reader ? asker.startsWith(reader) : asker === tool.toLowerCase());
  return (
    isForTool &&
    partsOf(grant).some(
      (part) => part.scope === scope && (cover === undefined || part.covers.includes(cover)),
    )
  );
}

/** Whether these grants allow all that an option would. */
export function grantsInclude(grants: readonly GrantOption[], option: GrantOption): boolean {
  return partsOf(option).every(({ scope, covers }) =>
    (covers.length > 0 ? covers : [undefined]).every((cover) =>
      grants.some((grant) => allows(grant, option.tool, scope, cover)),
    ),
  );
}

function inForce({ afterTaint }: Case, need: Need, tainted: boolean): Need {
  return tainted ? need.filter((one) => one.outlastsTaintAt <= leniencyOf(afterTaint)) : need;
}

function grantFor(judged: Case, need: Need, tainted: boolean): Grant | undefined {
  const permits = inForce(judged, need, tainted);
  return judged.state.grants.find((grant) =>
    permits.some(({ scope, cover }) => allows(grant, judged.call.tool, scope, cover)),
  );
}

/** For people to read: taint suspends all or part of it, under each entry for its tool. */
export function yieldsToTaint(policy: Policy, grant: GrantOption): boolean {
  const { tool, outlastsTaintAt = leniency.grant } = grant;
  const entries = policy.entries.named(tool);
  const carried = entries.find(({ shell }) => shell !== undefined)?.afterTaint;
  return entries.every(({ afterTaint = carried }) => leniencyOf(afterTaint) < outlastsTaintAt);
}

/** The call as a whole. It outlasts taint if its entry says so, or if all its parts would. */
function wholeCall({ call, script, folders }: Case, needs: readonly Need[]): Need {
  const suffices = (level: number) =>
    needs.every((need) => need.some((one) => one.outlastsTaintAt <= level));
  const outlastsTaintAt = [leniency.ask, leniency.unset].find(suffices) ?? leniency.grant;
  const keys = [call.key];
  if (script) {
    const whatRuns = onlyMembers(call.arguments, (name) => !asides.test(name));
    keys.unshift(digest(JSON.stringify(folders) + canonicalJson(whatRuns)));
  }
  return keys.map((cover) => ({ scope: 'call', cover, outlastsTaintAt }));
}

/** A call can run or save what it has just downloaded, before its result taints the session. */
const taintsItself = ({ policy, state, script, read }: Case) =>
  (downloads(script) || !!read?.saves.length) && state.flow.label.trust !== policy.trustChain[0];

/** The ids of the grants that together cover all that the call needs; none, if they do not. */
export function grantsCovering(judged: Case): string[] {
  const { policy, state, risk } = judged;
  if (state.grants.length === 0 || risk === 'dangerous') return [];
  const needs = needsOf(judged);
  if (needs.length === 0) return [];
  const tainted = isTainted(policy, state.flow) || taintsItself(judged);

  const ids = needs.map((need) => grantFor(judged, need, tainted)?.id);
  if (ids.every((id) => id !== undefined)) return [...new Set(ids)];
  const whole = grantFor(judged, wholeCall(judged, needs), tainted);
  return whole ? [whole.id] : [];
}

/**
 * Only grants that will count once the call has run, which may itself taint the session: "always"
 * must not be followed by the same card.
 */
export function grantOptions(judged: Case, willBeTainted: boolean): GrantOption[] {
  const needs = needsOf(judged);
  const tainted = willBeTainted || taintsItself(judged);
  const offerFor = (need: Need) => inForce(judged, need, tainted)[0];
  const unmet = needs.filter((need) => !grantFor(judged, need, tainted));
  return [[wholeCall(judged, needs)], unmet].flatMap((some) => {
    const permits = some.map(offerFor);
    return permits.every((one) => one !== undefined) ? optionFor(judged.call.tool, permits) : [];
  });
}

function optionFor(tool: string, permits: readonly Permit[]): GrantOption[] {
  const parts = (['call', ...naming] as const).flatMap((scope) => {
    const some = permits.filter((permit) => permit.scope === scope);
    const covers = [...new Set(some.flatMap(({ cover }) => cover ?? []))];
    return some.length > 0 ? { scope, covers } : [];
  });
  const [first, ...also] = parts;
  if (!first || parts.flatMap(({ covers }) => covers).length > MAX_COVERS) return [];
  const outlastsTaintAt = permits.reduce((most, one) => Math.max(most, one.outlastsTaintAt), 0);
  return [{ ...first, tool, ...(also.length > 0 && { also }), outlastsTaintAt }];
}

function describePrefix(prefix: string): string {
  const family = describeFamily(prefix);
  return family ? `are ${family}` : `start with \`${prefix}\``;
}

function describePrefixes(tool: string, covers: readonly string[]): string {
  const reader = readerIn(covers[0] ?? '');
  if (!reader) return `commands of ${tool} that ${covers.map(describePrefix).join(', or ')}`;
  return reader === tool.toLowerCase()
    ? `calls of ${tool} that only read`
    : `calls of any tool \`${reader}*\` whose name says that it only reads (get, list, search, screenshot and the like), or whose SQL does`;
}

export function describeGrant(grant: GrantOption, lasting = false): string {
  const { tool } = grant;
  const sentences = partsOf(grant).map(({ scope, covers }) => {
    const listed = covers.map((cover) => `\`${cover}\``).join(', ');
    return {
      call: `this call of ${tool}, with exactly these arguments`,
      tool: `every call of ${tool}, with any arguments`,
      prefix: describePrefixes(tool, covers),
      workspace: `edits in the workspace ${listed} and the temporary folder`,
      folder: `edits of files directly in ${listed}`,
      host: `calls of ${tool} that reach ${listed}`,
    }[scope];
  });
  const what = sentences.join(', and ').replace(/^./, (letter) => letter.toUpperCase());
  const when = lasting ? 'in every session in this workspace' : 'for the rest of this session';
  return visible(`${what}, ${when}`);
}
