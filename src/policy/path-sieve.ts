import { folded } from '../shell/places.js';
import { isGlob } from '../shell/word.js';

const escaped = (text: string) => text.replace(/\W/g, '\\$&');
const anyOf = (sources: readonly string[]) => `(?:${[...new Set(sources)].join('|')})`;

/** Text that a path needs to fit a pattern, and that none of these folders can give it. */
function clueTo(pattern: string, folders: readonly string[]): string {
  const runs = [...pattern.matchAll(/[^*/]+/g)].map(({ 0: text, index }) => {
    const [before, after] = [pattern[index - 1], pattern[index + text.length]];
    // Looking behind only once the text is found keeps the search quick.
    const start = before === '/' ? `(?<!\\w${escaped(text)})` : '';
    const end = after === '*' ? '' : '(?!\\w)';
    return { text, source: escaped(text) + start + end, isEnding: after === undefined };
  });
  const clue =
    runs.find(({ isEnding }) => isEnding) ??
    runs
      .filter(({ source }) => !folders.some((folder) => new RegExp(source).test(folder)))
      .sort((a, b) => b.text.length - a.text.length)[0];
  return clue?.source ?? '';
}

/** How a part of a glob starts if it could find one of these names. */
function aimedAt(names: readonly string[]): RegExp {
  const spelt = names.map((name) => name.split('').map(escaped));
  const starts = spelt.map(
    ([first = '', ...others]) =>
      first + others.reduceRight((rest, one) => `(?:${one}${rest})?`, ''),
  );
  const pairs = spelt.flatMap((name) => name.slice(1).map((one, i) => `${name[i] ?? ''}${one}`));
  const wildcards = String.raw`[*?]+(?![*?])(?:(?![\w-]{2})|${anyOf(pairs)})`;
  // A `[…]` that ends the glob is one character, so all of the name but that comes before it.
  const choice = String.raw`\[(?![^[\]]*\]$)`;
  const whole = spelt.map((name) => `${name.slice(0, -1).join('')}(?:${name.at(-1) ?? ''})?`);
  const part = `${anyOf(starts)}?(?:${wildcards}|${choice})|${anyOf(whole)}(?!\\w)`;
  return new RegExp(String.raw`(?:^|[/\\,\s@:])(?:${part})`);
}

/** A value, or an item in a list of globs, that may stand for the folder itself. */
const isNameless = (path: string) => /^[\s@./\\]*$/.test(path);
const hasNamelessItem = (path: string) => /(?:^|[\s,])[@./\\]*(?:[\s,]|$)/.test(path);

/**
 * Rules out, with a search or two, most values that cannot fit any of these patterns from these
 * folders, however they are resolved or respelt. What it lets through has yet to be tested.
 */
export function pathSieve(patterns: readonly string[], folders: readonly string[]) {
  if (folders.some((folder) => /[*?[\uFDD2-\uFDD4]/.test(folder))) return () => true;
  const lower = patterns.map(folded);
  const places = folders.map(folded);
  const clues = new RegExp(anyOf([...lower.map((one) => clueTo(one, places)), '\\.\\.(?!\\w)']));
  const names = lower.map((one) => one.replaceAll('*', '').split('/').findLast(Boolean) ?? '');
  const aimed = aimedAt(names);
  const isInNamed = places.some((folder) => folder.split('/').some((one) => names.includes(one)));

  return (value: string): boolean => {
    if (isGlob(value)) return true;
    const path = folded(value);
    if (isNameless(path) || clues.test(path)) return true;
    if (!/[*?[]/.test(path)) return false;
    if (isInNamed || aimed.test(path) || hasNamelessItem(path)) return true;
    return path.includes('*') && clues.test(path.replaceAll('*', ''));
  };
}
