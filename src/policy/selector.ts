import { ConfigError } from '../core/errors.js';
import { isJsonObject, type Json, type JsonObject, stringifyJson } from '../core/json.js';
import { plainAddresses, possibleAddresses } from './addresses.js';
import { type Glob, globIncludes, matchesGlob } from './glob.js';
import { type Aliases, type Names, readNames } from './tool-names.js';

/** What a pattern's own form says that a value is. The first that fits counts. */
const forms = [
  ['path', /^\*?\//],
  ['url', /^(?:[a-z*][a-z\d+.*-]*:\/\/|[\w.-]*\*[\w*-]*(?:\.[\w-]+){2,}(?::[\d*]+)?\/)\S*$/],
  ['relative path', /^[^\s/]+\/\S*$/],
  ['address', /^[^\s@:<>,;]+@[^\s@:<>,;]*[.*][^\s@:<>,;]*$/],
  ['domain', /^[\w.-]*\*[\w*-]*(?:\.[\w-]+)+(?::[\d*]+)?$/],
] as const;

/** A name or an address with its port, and nothing at which some parser would end it. */
const plainHost = /^(?:[\p{L}\p{N}\p{M}_.-]{1,1024}|\[[\da-f:]{1,64}\])(?::\d{1,16})?$/iu;

interface Pattern {
  readonly glob: Glob;
  readonly caseBlind: Glob;
  readonly form: (typeof forms)[number][0] | 'text';
}

interface Clause {
  readonly argument: string;
  readonly alternatives: readonly Pattern[];
}

/** `name(argument:pattern|pattern,argument:pattern)` */
export interface Selector extends Names {
  readonly written: string;
  readonly clauses: readonly Clause[];
}

const ESCAPABLE = ['*', '(', ')', ',', '|', '\\'];

export function parseSelector(written: string, aliases: Aliases = {}): Selector {
  // A token is one character, with its backslash if it has one.
  const tokens: string[] = written.trim().match(/\\?[^]/g) ?? [];
  const open = tokens.indexOf('(');
  const name = open < 0 ? tokens : tokens.slice(0, open);
  if (name.length === 0) throw new ConfigError('Name the tool, or write "*" for any.');
  if (name.at(-1) === ' ') throw new ConfigError('Take out the space before "(".');
  if (name.includes('|')) throw new ConfigError('"|" cannot stand in a name. Write one each.');
  return {
    written,
    ...readNames(toGlob(name), aliases),
    clauses: open < 0 ? [] : parseClauses(tokens.slice(open + 1)),
  };
}

function parseClauses(tokens: string[]): Clause[] {
  if (tokens.pop() !== ')') throw new ConfigError('End the selector with ")".');

  const clauses: Clause[] = [];
  for (const clause of splitOn(',', tokens)) {
    const colon = clause.indexOf(':');
    const argument = clause.slice(0, Math.max(colon, 0)).join('').trim();
    if (argument === '') throw new ConfigError('Write each clause as argument:pattern.');
    if (clauses.some((other) => other.argument === argument)) {
      throw new ConfigError(`"${argument}" has two clauses. Separate alternatives with "|".`);
    }
    const alternatives = splitOn('|', clause.slice(colon + 1));
    clauses.push({ argument, alternatives: alternatives.map((one) => toPattern(one, argument)) });
  }
  return clauses;
}

function splitOn(separator: string, tokens: readonly string[]): string[][] {
  const parts: string[][] = [[]];
  for (const token of tokens) {
    if (token === separator) parts.push([]);
    else parts.at(-1)?.push(token);
  }
  return parts;
}

function toGlob(tokens: readonly string[]): Glob {
  return splitOn('*', tokens).map((run) => run.map(toCharacter).join(''));
}

function toPattern(tokens: readonly string[], argument: string): Pattern {
  const [glob, text] = [toGlob(tokens), tokens.join('')];
  const form = forms.find(([, shape]) => shape.test(text))?.[0] ?? 'text';
  const isText = form === 'domain' && isFileName(text, argument);
  return { glob, caseBlind: glob.map(foldCase), form: isText ? 'text' : form };
}

/** `*.test.ts` has a domain's form, and `*.internal` a file's. Only the argument's name can tell. */
function isFileName(pattern: string, argument: string): boolean {
  if (/host|domain/i.test(argument)) return false;
  return /file|path/i.test(argument) || /\*\.[\w-]+$/.test(pattern);
}

function toCharacter(token: string): string {
  if (token === ')') throw new ConfigError('Write "\\)" for a literal ")".');
  if (token.length === 1) return token;
  if (ESCAPABLE.includes(token.slice(1))) return token.slice(1);
  throw new ConfigError(`"${token}" is no escape. "\\" goes only before ${ESCAPABLE.join(' ')}`);
}

/** Down and up again, as file systems that ignore case also equate `ſ` with `s`. */
function foldCase(text: string): string {
  return text.toLowerCase().toUpperCase();
}

/** `posix.normalize` takes quadratic time over a long run of `a/../`. */
export function resolvePath(path: string): string {
  if (!/\/[./]|^\./.test(path)) return path;
  const written = path.split('/');
  const isAbsolute = written[0] === '';
  const kept: string[] = [];
  for (const segment of written) {
    if (segment === '' || segment === '.') continue;
    if (segment !== '..') kept.push(segment);
    else if (kept.length > 0 && kept.at(-1) !== '..') kept.pop();
    else if (!isAbsolute) kept.push(segment);
  }
  if (['', '.', '..'].includes(written.at(-1) ?? '')) kept.push('');
  if (isAbsolute) return `/${kept.join('/')}`;
  // `./.env` keeps a slash before its name, for a pattern that starts with a star and a slash.
  return kept[0] === written[0] || kept[0] === '..' ? kept.join('/') : `./${kept.join('/')}`;
}

function once<T>(derive: (value: string) => T): (value: string) => T {
  let known: Map<string, T> | undefined;
  return (value) => {
    known ??= new Map();
    const derived = known.get(value) ?? derive(value);
    known.set(value, derived);
    return derived;
  };
}

function itemsOf(args: JsonObject, argument: string): readonly Json[] {
  const value = Object.hasOwn(args, argument) ? (args[argument] ?? null) : null;
  return Array.isArray(value) ? (value as readonly Json[]) : [value];
}

/** Every string, number and boolean in a value, as text: `{"email": "…"}` hides nothing. */
function textsIn(value: Json | undefined): string[] {
  if (value === null || value === undefined) return [];
  if (Array.isArray(value) || isJsonObject(value)) {
    return Object.values<Json | undefined>(value).flatMap(textsIn);
  }
  return [typeof value === 'string' ? value : stringifyJson(value)];
}

function parseUrl(text: string): URL | undefined {
  return URL.canParse(text) ? new URL(text) : undefined;
}

/** With its user and port, if it has them. The scheme may be left out. */
function hostOf(url: string): string {
  return /^(?:[\w+.*-][\w+.*-]*:\/\/)?([^/?#\\]*)/.exec(url)?.[1] ?? '';
}

/** It is one URL, a `*` in the host stays there, and the path matches once `..` is resolved. */
function fitsUrl(glob: Glob, value: string): boolean {
  if (!matchesGlob(glob, value) || /[\s,;]https?:\/\//i.test(value)) return false;
  const [hosts, host] = [hostOf(glob.join('*')), hostOf(value)];
  if (!matchesGlob(hosts.split('*'), host)) return false;
  if (host.includes('@') && !hosts.includes('@')) return false;
  const isSomeHosts = hosts.includes('*') && hosts !== '*';
  if (isSomeHosts && !plainHost.test(host.slice(host.indexOf('@') + 1))) return false;
  const climbs = /(?:\.|%2e)\s*(?:\.|%2e)/i.test(value);
  return !climbs || matchesGlob(glob, parseUrl(value)?.href ?? '');
}

/** Whether a call surely matches: every item of a list does, in its own letter case. */
export function entryMatcher(args: JsonObject): (selector: Selector) => boolean {
  const resolved = once(resolvePath);
  const fitsWhole = ({ glob, form }: Pattern, value: string) => {
    if (form === 'path') return matchesGlob(glob, resolved(value));
    if (form === 'text' || glob.length === 1) return matchesGlob(glob, value);
    switch (form) {
      case 'url':
        return fitsUrl(glob, value);
      case 'relative path':
        return (
          matchesGlob(glob, value) && (!value.includes('..') || matchesGlob(glob, resolved(value)))
        );
      case 'domain':
        return value.split(/[\s,;][\s,;]*/).every((one) => fitsUrl(glob, one));
      case 'address':
        return false;
    }
  };
  const fitsAsAddresses = (alternatives: readonly Pattern[], value: string) => {
    const patterns = alternatives.filter(isForAddresses);
    const addresses = patterns.length > 0 ? plainAddresses(value) : [];
    const fits = (address: string) => patterns.some(({ glob }) => matchesGlob(glob, address));
    return addresses.length > 0 && addresses.every(fits);
  };
  const matches = ({ argument, alternatives }: Clause) => {
    const items = itemsOf(args, argument);
    const fits = (item: Json) =>
      typeof item === 'string' &&
      (alternatives.some((one) => fitsWhole(one, item)) || fitsAsAddresses(alternatives, item));
    return items.length > 0 && items.every(fits);
  };
  return (selector) => selector.clauses.every(matches);
}

function isForAddresses({ form }: Pattern): boolean {
  return form === 'address' || form === 'domain';
}

/** Whether a call may match: any item does, in any letter case, under any of its spellings. */
export function denyMatcher(args: JsonObject): (selector: Selector) => boolean {
  const spellingsOf = once((value) => {
    const written = foldCase(value);
    const resolved = resolvePath(written).replace(/^\.\//, '');
    const spellings = [...new Set([written, resolved, resolved.replace(/\/$/, '')])];
    return [...spellings, ...spellings.map((spelling) => `/${spelling}`)];
  });
  const addressesIn = once((value) => possibleAddresses(foldCase(value)));
  const fits = (pattern: Pattern, value: string) => {
    const matches = (spelling: string) => matchesGlob(pattern.caseBlind, spelling);
    if (spellingsOf(value).some(matches)) return true;
    if (pattern.form === 'url') return matches(foldCase(parseUrl(value)?.href ?? value));
    if (!isForAddresses(pattern)) return false;
    const isHost = (word: string) =>
      pattern.form === 'domain' && word.split(/[/\\#]/).some(matches);
    return addressesIn(value).some((word) => matches(word) || isHost(word));
  };
  // Go and .NET tools take `Path` for `path`.
  const itemsNamed = once((argument) => {
    const folded = foldCase(argument);
    return Object.keys(args).flatMap((key) => (foldCase(key) === folded ? textsIn(args[key]) : []));
  });
  const matches = ({ argument, alternatives }: Clause) =>
    itemsNamed(argument).some((item) => alternatives.some((one) => fits(one, item)));
  return (selector) => selector.clauses.every(matches);
}

/** Whether `earlier` is sure to match every call that `later` does. */
export function hides(earlier: Selector, later: Selector): boolean {
  const includes = (outer: Pattern, inner: Pattern) =>
    globIncludes(outer.glob, inner.glob) &&
    (outer.form === inner.form || outer.glob.join('*') === '*');
  const implies = (outer: Clause) =>
    later.clauses
      .find((inner) => inner.argument === outer.argument)
      ?.alternatives.every((inner) => outer.alternatives.some((one) => includes(one, inner)));
  const isNamed = (name: Glob) => earlier.names.some((outer) => globIncludes(outer, name));
  return later.names.every(isNamed) && earlier.clauses.every(implies);
}

export function isCatchAll({ names, clauses }: Selector): boolean {
  return clauses.length === 0 && names.flat().every((run) => run === '');
}
