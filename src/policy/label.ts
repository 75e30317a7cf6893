import type { Json } from '../core/json.js';
import type { Label } from './types.js';

/** Terms of an audience: `public`, `self`, `internal`, a reader, `@group` or `@provider:selector`. */
export type Union = readonly string[];
type Audience = Label['audience'];
type TrustChain = readonly [string, ...string[]];

export const PUBLIC = 'public';

/** Arguments can name any number of audiences. Past this many, the label is for nobody. */
const MAX_UNIONS = 256;

export function isReader(term: string): boolean {
  return !term.startsWith('@') && term !== PUBLIC && term !== 'self' && term !== 'internal';
}

/** An address's domain is case-blind. `provider:id` is no address, whatever follows. */
export function spellReader(reader: string): string {
  const at = reader.lastIndexOf('@');
  if (at <= 0 || reader.lastIndexOf(':', at) >= 0) return reader;
  return (
    reader.slice(0, at) + reader.slice(at).replace(/[A-Z]{1,256}/g, (run) => run.toLowerCase())
  );
}

/** One spelling for each union, so that equal ones compare equal. */
export function toUnion(terms: readonly string[]): Union {
  const union = new Set(terms.map((term) => (isReader(term) ? spellReader(term) : term)));
  if (union.has(PUBLIC)) return [PUBLIC];
  if (union.has('internal')) union.delete('self');
  return [...union].sort();
}

export function toAudience(union: Union | undefined): Audience {
  return !union || union.includes(PUBLIC) ? [] : [union];
}

/** A rank that the policy no longer has counts as the lowest. */
export function rankOf(chain: TrustChain, trust: string): number {
  return Math.max(chain.indexOf(trust), 0);
}

/** The lower rank and the intersection of readers. The same object, if that changes nothing. */
export function narrow(chain: TrustChain, label: Label, by: Partial<Label>): Label {
  const trust = by.trust === undefined ? label.trust : lower(chain, label.trust, by.trust);
  const audience = intersect(label.audience, by.audience ?? []);
  return trust === label.trust && audience === label.audience ? label : { trust, audience };
}

function lower(chain: TrustChain, a: string, b: string): string {
  return chain[Math.min(rankOf(chain, a), rankOf(chain, b))] ?? chain[0];
}

/** Needs no policy, so a stored audience loses nothing that a later policy would tell apart. */
function intersect(audience: Audience, by: Audience): Audience {
  if (by.every((outer) => audience.some((inner) => isSubset(inner, outer)))) return audience;
  const unions = by.reduce(addUnion, audience);
  if (unions.length > MAX_UNIONS) return [[]];
  return unions.toSorted((a, b) => (JSON.stringify(a) < JSON.stringify(b) ? -1 : 1));
}

function addUnion(audience: Audience, added: Union): Audience {
  const readers = added.every(isReader) && audience.find((union) => union.every(isReader));
  const union = readers ? readers.filter((reader) => added.includes(reader)) : added;
  if (audience.some((inner) => isSubset(inner, union))) return audience;
  return [...audience.filter((outer) => !isSubset(union, outer)), union];
}

function isSubset(inner: Union, outer: Union): boolean {
  return inner.every(
    (term) => outer.includes(term) || (term === 'self' && outer.includes('internal')),
  );
}

export function sameLabel(a: Label, b: Label): boolean {
  return a.trust === b.trust && JSON.stringify(a.audience) === JSON.stringify(b.audience);
}

/** The audience is `"public"`, a list, or `{ allOf }` for the readers who are in every list. */
export function showLabel({ trust, audience }: Label): { trust: string; audience: Json } {
  return { trust, audience: audience.length > 1 ? { allOf: audience } : (audience[0] ?? PUBLIC) };
}
