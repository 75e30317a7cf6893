import { posix } from 'node:path';
import { isOnDrive } from './paths.js';
import { wordsOfPattern } from './pattern.js';
import { anyFileOf, withSlashes } from './places.js';
import { identify } from './programs/index.js';
import type { CommandMatcher, FileMatcher } from './types.js';
import { expandsTo, globMatches, isGlob, STAR } from './word.js';

const synonyms = new Map([
  ['--force', '-f'],
  ['--recursive', '-r'],
]);

const isFlag = (word: string) => word.startsWith('-') && word !== '-' && word !== '--';

/** `-rf` is `-r` and `-f`, and `--force=x` is `--force`. */
function spellingsOf(flag: string): string[] {
  const [name = flag] = flag.split('=', 1);
  if (flag.startsWith('--')) return [flag, name, synonyms.get(name) ?? name];
  return [flag, name, ...Array.from(name.slice(1, 32), (letter) => `-${letter}`)];
}

function hasFlag(given: readonly string[], wanted: string): boolean {
  const fits = (flag: string) =>
    globMatches(wanted, flag) ||
    synonyms.get(wanted) === flag ||
    (flag.startsWith('--') && flag.length > 3 && wanted.startsWith(flag));
  if (given.some(fits)) return true;
  return (
    /^-\w{2,}$/.test(wanted) && Array.from(wanted.slice(1)).every((c) => given.includes(`-${c}`))
  );
}

/** Also holds for a glob that could expand to the file, short of a bare `*`. */
function namesFile(pattern: string, path: string): boolean {
  if (globMatches(pattern, path) || globMatches(pattern, `/${path}`)) return true;
  if (!isGlob(path)) return false;
  const name = posix.basename(pattern.replaceAll(STAR, ''));
  return path.split('/').some((glob) => glob !== STAR && isGlob(glob) && expandsTo(glob, name));
}

/**
 * Matches a command that has the pattern's program, all of its flags in any order or bundle, and
 * its operands in order among others. `*` is any run of characters, and letter case is ignored.
 */
export function commandMatcher(pattern: string): CommandMatcher {
  const [written, ...rest] = wordsOfPattern(pattern);
  const toGlob = (word: string) => word.toLowerCase().replaceAll('*', STAR);
  const { name, program } = identify(written);
  const programGlob = toGlob(name);
  const wanted = rest.map(toGlob).filter((word) => word !== '--');
  const flags = wanted.filter(isFlag);
  const files = wanted.filter((word) => /^(?:\uFDD2?\/|~)/.test(word));
  const operands = wanted.filter((word) => !isFlag(word) && !files.includes(word));

  return ({ argv, paths, writes }) => {
    if (argv[0] === undefined || !globMatches(programGlob, argv[0].toLowerCase())) return false;
    const args = argv.slice(1).map((word) => word.toLowerCase());
    const named = [...args, ...[...paths, ...writes].map((path) => path.toLowerCase())];
    // As in `--file=x`, `of=x` and `HEAD:x`.
    const values = files.length > 0 ? args.map((word) => word.replace(/^[^=:]*[=:]/, '')) : [];
    const given = flags.length > 0 ? named.filter(isFlag).flatMap(spellingsOf) : [];
    return (
      flags.every((flag) => hasFlag(given, flag)) &&
      files.every((file) => [...named, ...values].some((path) => namesFile(file, path))) &&
      hasOperands(args, operands, program?.subcommands !== undefined)
    );
  };
}

/** Matches a command that names one of these files, even in code that cannot be judged. */
export function fileMatcher(patterns: readonly string[]): FileMatcher {
  const fits = anyFileOf(patterns);
  const isNamed = (path: string) => fits(path) || (isOnDrive(path) && fits(withSlashes(path)));
  const mentions = (text: string) => text.split(/[^\w./~-]+/).some(isNamed);
  // As in `--file=x`, `of=x`, `HEAD:x` and `@x`.
  const valueIn = (path: string) => path.replace(/^[^=:@]*[=:@]/, '');

  return (commands, script) => {
    const named = commands.filter(
      ({ paths, writes, prefix, class: shellClass }) =>
        [...paths, ...writes, ...paths.map(valueIn)].some(isNamed) ||
        (shellClass !== 'read-only' && prefix === undefined && paths.some(mentions)),
    );
    if (named.length > 0) return named;
    const opaque = commands.filter((command) => command.class === 'opaque');
    return opaque.length > 0 && [script, script.replaceAll('\\', '/')].some(mentions) ? opaque : [];
  };
}

/** A subcommand must come first, though any word after a flag could be that flag's value. */
function hasOperands(args: string[], wanted: readonly string[], anchored: boolean): boolean {
  let found = 0;
  for (const [i, word] of args.entries()) {
    const next = wanted[found];
    if (next === undefined) break;
    if (isFlag(word)) continue;
    if (globMatches(next, word) || globMatches(next, posix.normalize(word))) found++;
    else if (anchored && found === 0 && !/^[-+]/.test(args[i - 1] ?? word)) return false;
  }
  return found === wanted.length;
}
