import { ConfigError } from '../core/errors.js';
import type { Json, JsonObject } from '../core/json.js';
import { type Glob, globIncludes, matchesGlob } from './glob.js';

interface Pattern {
  readonly glob: Glob;
  readonly caseBlind: Glob;
  /** Starts with a slash, or with a star and a slash. */
  readonly isPath: boolean;
}

interface Clause {
  readonly argument: string;
  readonly alternatives: readonly Pattern[];
}

/** `name(argument:pattern|pattern,argument:pattern)` */
export interface Selector {
  readonly written: string;
  /** In lower case. */
  readonly name: Glob;
  readonly clauses: readonly Clause[];
}

const ESCAPABLE = ['*', '(', ')', ',', '|', '\\'];

export function parseSelector(written: string): Selector {
  // A token is one character, with its backslash if it has one.
  const tokens: string[] = written.trim().match(/\\?[^]/g) ?? [];
  const open = tokens.indexOf('(');
  const name = open < 0 ? tokens : tokens.slice(0, open);
  if (name.length === 0) throw new ConfigError('Name the tool, or write "*" for any.');
  if (name.at(-1) === ' ') throw new ConfigError('Take out the space before "(".');
  if (name.includes('|')) throw new ConfigError('"|" cannot stand in a name. Write one each.');
  return {
    written,
    name: toPattern(name).glob.map((run) => run.toLowerCase()),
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
    clauses.push({ argument, alternatives: splitOn('|', clause.slice(colon + 1)).map(toPattern) });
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

function toPattern(tokens: readonly string[]): Pattern {
  const glob = splitOn('*', tokens).map((run) => run.map(toCharacter).join(''));
  const isPath = tokens[0] === '/' || (tokens[0] === '*' && tokens[1] === '/');
  return { glob, caseBlind: glob.map(foldCase), isPath };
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
function resolvePath(path: string): string {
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

/** For entries: every item of an array must match, in its own letter case. */
export function entryMatcher(args: JsonObject): (selector: Selector) => boolean {
  const resolved = once(resolvePath);
  const matches = ({ argument, alternatives }: Clause) => {
    const items = itemsOf(args, argument);
    const fits = (item: Json) =>
      typeof item === 'string' &&
      alternatives.some(({ glob, isPath }) => matchesGlob(glob, isPath ? resolved(item) : item));
    return items.length > 0 && items.every(fits);
  };
  return (selector) => selector.clauses.every(matches);
}

/** For deny rules: any item, in any letter case, under any of its spellings. */
export function denyMatcher(args: JsonObject): (selector: Selector) => boolean {
  const spellingsOf = once((value) => {
    const written = foldCase(value);
    const resolved = resolvePath(written).replace(/^\.\//, '');
    const spellings = [...new Set([written, resolved, resolved.replace(/\/$/, '')])];
    return [...spellings, ...spellings.map((spelling) => `/${spelling}`)];
  });
  // Go and .NET tools take `Path` for `path`.
  const itemsNamed = once((argument) => {
    const folded = foldCase(argument);
    return Object.keys(args).flatMap((key) => (foldCase(key) === folded ? itemsOf(args, key) : []));
  });
  const matches = ({ argument, alternatives }: Clause) =>
    itemsNamed(argument).some(
      (item) =>
        typeof item === 'string' &&
        spellingsOf(item).some((spelling) =>
          alternatives.some(({ caseBlind }) => matchesGlob(caseBlind, spelling)),
        ),
    );
  return (selector) => selector.clauses.every(matches);
}

/** Whether `earlier` is sure to match every call that `later` does. */
export function hides(earlier: Selector, later: Selector): boolean {
  const includes = (outer: Pattern, inner: Pattern) =>
    globIncludes(outer.glob, inner.glob) &&
    (outer.isPath === inner.isPath || outer.glob.join('*') === '*');
  const implies = (outer: Clause) =>
    later.clauses
      .find((inner) => inner.argument === outer.argument)
      ?.alternatives.every((inner) => outer.alternatives.some((one) => includes(one, inner)));
  return globIncludes(earlier.name, later.name) && earlier.clauses.every(implies);
}

export function isCatchAll({ name, clauses }: Selector): boolean {
  return clauses.length === 0 && name.every((run) => run === '');
}

export function haveSameName(a: Selector, b: Selector): boolean {
  return a.name.length === b.name.length && a.name.every((run, i) => run === b.name[i]);
}
