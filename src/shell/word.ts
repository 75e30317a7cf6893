/**
 * A shape is a word's text with a mark for each stretch that only the running shell will know.
 * The marks are noncharacters, which Unicode sets aside for a program's own use.
 */
export type Shape = string;

/** Any text at all. */
export const ANY = '\uFDD0';
/** Text that is neither a flag nor several words, such as a commit's hash. */
export const PLAIN = '\uFDD1';
/** An unquoted `*`. */
export const STAR = '\uFDD2';
/** An unquoted `?` or `[…]`. */
export const ONE = '\uFDD3';
/** The name of a file that another command listed. */
export const LISTED = STAR + PLAIN;
/** Any integer. It is spelt as one, so that it passes for one in a flag or a `sed` script. */
export const NUMBER = '1000000007';
/** The same in a path, where it matters which. */
export const DIGITS = '\uFDD4';

const marks = /[\uFDD0-\uFDD4]/;

export interface Word {
  /** Unquoted, with expansions left as written. */
  readonly text: string;
  /** It will fit one of these. */
  readonly shapes: readonly Shape[];
  /** Whether the program gets exactly `text`. */
  readonly known: boolean;
  /** It stays one word, may become none or several that each fit a shape, or may become any words. */
  readonly becomes: 'one' | 'several' | 'any';
}

export const literal = (text: string): Word => ({
  text,
  shapes: [text],
  known: true,
  becomes: 'one',
});

export const hasMarks = (shape: Shape): boolean => marks.test(shape);
export const isGlob = (shape: Shape): boolean => /[\uFDD2-\uFDD4]/.test(shape);
export const withAnyDigits = (shape: Shape): Shape => shape.replaceAll(NUMBER, DIGITS);
export const isNumber = (shape: Shape): boolean => /^-?\d+$/.test(shape);
export const asGlob = (text: string): Shape =>
  text.replace(/\?|\[[^[\]]*\]/g, ONE).replaceAll('*', STAR);

/** What it passes over stands for a command's output, which is empty if the command fails. */
const startsLikeFlag = /^[\d.\uFDD1]*[-\uFDD0\uFDD2\uFDD3]/;

/** Whether it could turn into a flag that is not there to be read. */
export const mayHideFlag = ({ known, becomes, shapes }: Word): boolean =>
  !known && (becomes === 'any' || shapes.some((shape) => startsLikeFlag.test(shape)));

/** For programs whose flags never have a value attached, to which `*.json` is safe. */
export const mayHideBareFlag = (word: Word): boolean =>
  mayHideFlag(word) &&
  (word.becomes === 'any' || !word.shapes.every((shape) => /\/|\.\w+$/.test(shape)));

/** A first argument that is a bare word is taken for a subcommand. */
export const mayBeSubcommand = (word: Word | undefined): word is Word =>
  /^[a-z][\w:-]*$/i.test(word?.text ?? '');

export const someWordFits = (words: readonly Word[], pattern: RegExp): boolean =>
  words.some(({ shapes }) => shapes.some((shape) => pattern.test(shape)));

/** Every text that it can be, if there is no doubt about them. */
export const textsOf = (word: Word): readonly string[] | undefined =>
  word.becomes === 'one' && !word.shapes.some(hasMarks) ? word.shapes : undefined;

/** What follows a written start such as `--file=`. */
export const after = (word: Word, length: number): Word => ({
  ...word,
  text: word.text.slice(length),
  shapes: word.shapes.map((shape) => shape.slice(length)),
});

/** Backtracks to the last star only, so no pattern is slow. */
export function globMatches(glob: Shape, text: string): boolean {
  if (glob.includes(DIGITS)) {
    const withoutNumbers = (one: string) => one.replace(/[-\d\uFDD4]+/g, '0');
    return globMatches(withoutNumbers(glob).replaceAll(ONE, STAR), withoutNumbers(text));
  }
  let [g, t, star, resume] = [0, 0, -1, 0];
  while (t < text.length) {
    if (glob[g] === STAR) {
      star = g++;
      resume = t;
    } else if (glob[g] === ONE || glob[g] === text[t]) {
      g++;
      t++;
    } else {
      if (star < 0) return false;
      g = star + 1;
      t = ++resume;
    }
  }
  while (glob[g] === STAR) g++;
  return g === glob.length;
}

/** As the shell does it, where no wildcard takes a leading dot. */
export const expandsTo = (glob: Shape, name: string): boolean =>
  (glob.startsWith('.') || !name.startsWith('.')) && globMatches(glob, name);

export const namesIn = (list: string): string[] => list.trim().split(/\s+/).filter(Boolean);
