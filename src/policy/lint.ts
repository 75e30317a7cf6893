import { isDeclaredIn, isListable, parseSource } from './directory.js';
import { globsOverlap } from './glob.js';
import { isReader, PUBLIC, rankOf, toAudience } from './label.js';
import { inputSanitizers, isInScope, mayGiveMark, mayWaiveTrust } from './permits.js';
import { hasPlaceholder } from './placeholders.js';
import { BLOCKED, type Component, type Entry, type Policy } from './policy.js';
import { hides, type Selector } from './selector.js';
import { showUnion } from './wording.js';

export interface Remark {
  readonly origin: string;
  readonly message: string;
}

/** What makes `policy check` fail, although the policy compiles. */
export function errorsIn(policy: Policy): Remark[] {
  const undeclared = policy.confined.all.filter(({ selector }) => !isDeclared(policy, selector));
  return [
    ...missingBindings(policy),
    ...hiddenEntries(policy),
    ...policy.entries.all.flatMap((entry) =>
      unmeetable(policy, entry).map((message) => ({ origin: entry.origin, message })),
    ),
    ...undeclared.map(({ origin, selector }) => ({
      origin,
      message: `"${selector.written}" is confined, and no entry declares it.`,
    })),
  ];
}

export function warningsIn(policy: Policy): Remark[] {
  const { entries, denyRules, sanitizers, confined } = policy;
  const hasShell = entries.all.some(({ shell }) => shell !== undefined);
  const isAtBottom = rankOf(policy.trustChain, policy.startingLabel.trust) === 0;
  const remarks = <T extends { origin: string }>(items: readonly T[], say: (item: T) => string) =>
    items.map((item) => ({ origin: item.origin, message: say(item) }));

  return [
    ...unbound(policy.authorities, 'authorities', policy.externals.bindings.authority),
    ...remarks(policy.unsetTokens, ({ variable }) => `${variable} is not set; \`serve\` needs it.`),
    ...entries.all.flatMap((entry) => unboundProviders(policy, entry)),
    ...remarks(
      denyRules.all.filter(
        (rule) => !isDeclared(policy, rule.selector) || (rule.command && !hasShell),
      ),
      () => 'This deny rule matches no declared tool. A command rule needs an entry with `shell`.',
    ),
    ...remarks(
      sanitizers.filter(({ on }) => !on.includes('tool_input') && confined.all.length === 0),
      ({ name }) => `"${name}" is never offered: no tool is in confined_results.`,
    ),
    ...remarks(
      entries.all.filter(
        ({ purposes, surface, shell }) => purposes.length > 0 && !surface && !shell,
      ),
      () => 'Its purposes restrict nothing without a surface.',
    ),
    ...remarks(
      entries.all.filter(({ risk, delta }) => isAtBottom && risk && !delta).slice(0, 1),
      () => 'No output can taint a session, since sessions start at the lowest rank.',
    ),
  ];
}

/** Sanitizers and annotators that nothing would answer for. */
export function missingBindings({ sanitizers, annotators, externals }: Policy): Remark[] {
  return [
    ...unbound(sanitizers, 'sanitizers', externals.bindings.sanitizer),
    ...unbound(annotators, 'annotators', externals.bindings.annotation),
  ];
}

function unbound(all: readonly Component[], section: string, bound: ReadonlyMap<string, unknown>) {
  return all
    .filter(({ name }) => !bound.has(name))
    .map(({ name, origin }) => ({
      origin,
      message: `"${name}" is unbound, so it never answers. Add [externals.${section}.${/^[\w-]+$/.test(name) ? name : JSON.stringify(name)}].`,
    }));
}

function isDeclared(policy: Policy, { name }: Selector): boolean {
  return policy.entries.all.some(({ selector }) => globsOverlap(selector.name, name));
}

function hiddenEntries({ entries }: Policy): Remark[] {
  return entries.all.flatMap((entry) => {
    const { name, written } = entry.selector;
    const rivals = name.length === 1 ? entries.named(name.join('')) : entries.all;
    const earlier = rivals
      .slice(0, rivals.indexOf(entry))
      .find(({ selector }) => hides(selector, entry.selector));
    if (!earlier) return [];
    const message = `"${written}" is never selected: "${earlier.selector.written}" at ${earlier.origin} comes first and matches all of its calls.`;
    return { origin: entry.origin, message };
  });
}

function unboundProviders({ directory }: Policy, { delta, requires, origin }: Entry): Remark[] {
  const terms = [delta?.audience, requires.audience?.contains, requires.audience?.within].flat();
  const providers = terms
    .flatMap((term) => (term ? [...(directory.parts.get(term) ?? [term])] : []))
    .flatMap((term) => parseSource(term)?.provider ?? [])
    .filter((provider) => !directory.providers.has(provider));
  return [...new Set(providers)].map((provider) => ({
    origin,
    message: `There is no [externals.audience.${provider}], so a check that needs its members is denied.`,
  }));
}

/** Only what is sure: anything that arguments or a provider could settle is left alone. */
function unmeetable(policy: Policy, entry: Entry): string[] {
  const { trustChain, startingLabel, authorities, entries, annotators } = policy;
  const { trust, effects, attention } = entry.requires;
  const faults: string[] = [];

  if (
    trust !== undefined &&
    rankOf(trustChain, trust) > rankOf(trustChain, startingLabel.trust) &&
    !authorities.some((authority) => mayWaiveTrust(policy, authority, entry, trust))
  ) {
    faults.push(`Trust "${trust}" is above where sessions start, and no authority may waive it.`);
  }
  for (const effect of effects.contains) {
    const emits = (one: { effects: readonly string[] }) =>
      one !== entry && one.effects.includes(effect);
    if (!entries.all.some(emits) && !annotators.some(emits)) {
      faults.push(`The effect "${effect}" is required, and no other entry records it.`);
    } else if (effects.excludes.includes(effect)) {
      faults.push(`The effect "${effect}" is both required and excluded.`);
    }
  }
  for (const mark of attention) {
    if (mark === BLOCKED || authorities.some((authority) => mayGiveMark(authority, mark))) continue;
    faults.push(`No authority may rule on "${mark}". To deny every call, write "${BLOCKED}".`);
  }
  return [...faults, ...unmeetableAudience(policy, entry)];
}

function unmeetableAudience(policy: Policy, entry: Entry): string[] {
  const { directory, startingLabel, authorities, entries, annotators } = policy;
  const { contains = [], within } = entry.requires.audience ?? {};
  const faults: string[] = [];

  const canList = (term: string) => isListable(directory, term);
  const mayBeIn = (union: readonly string[], term: string) =>
    isDeclaredIn(directory, union, term) ||
    canList(term) ||
    (isReader(term) && union.some(canList));
  const isOutside = (term: string) =>
    !hasPlaceholder(term) && !startingLabel.audience.every((union) => mayBeIn(union, term));
  const outside = contains.filter(isOutside);
  const mayBeCovered =
    inputSanitizers(policy, entry).length > 0 ||
    authorities.some((authority) => authority.audienceMissing && isInScope(authority, entry));
  if (outside.length > 0 && !mayBeCovered) {
    faults.push(`Sessions start without ${showUnion(outside)}, and nothing may cover that.`);
  }

  const staysPublic =
    startingLabel.audience.length === 0 &&
    annotators.every(({ audiences }) => audiences.length === 0) &&
    entries.all.every((other) => other === entry || toAudience(other.delta?.audience).length === 0);
  if (within && !within.includes(PUBLIC) && staysPublic) {
    faults.push(`The audience must be within ${showUnion(within)}, and nothing ever narrows it.`);
  }
  return faults;
}
