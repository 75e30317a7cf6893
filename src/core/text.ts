/** Control, format, bidirectional, unassigned and blank-looking characters. */
const unseen = String.raw`[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]`;
const picture = String.raw`[\p{Extended_Pictographic}\p{Emoji_Modifier}]`;
const joining = String.raw`[\p{scx=Arab}\p{scx=Deva}\p{scx=Beng}\p{scx=Mlym}\p{scx=Sinh}\p{scx=Knda}\p{scx=Telu}]`;

/** Where such a character is spelling: within an emoji, or a word of Persian or Hindi. */
const spelling = [
  String.raw`(?<=${picture}\ufe0f?)\u200d${picture}`,
  String.raw`(?<=${picture})\ufe0f`,
  String.raw`(?<=[\d#*])\ufe0f\u20e3`,
  String.raw`(?<=${joining})[\u200c\u200d]${joining}`,
].join('|');

export const invisible = new RegExp(`(?=${unseen})(?! |${spelling}).`, 'gsu');

const shortEscapes: Readonly<Record<string, string>> = { '\n': '\\n', '\r': '\\r', '\t': '\\t' };

export function escapeOf(character: string): string {
  return shortEscapes[character] ?? `\\u{${character.codePointAt(0)?.toString(16) ?? ''}}`;
}

/** One line in which nothing hides, moves the cursor or reorders its neighbours. */
export function visible(text: string): string {
  return text.replace(invisible, escapeOf);
}

const atom = /(\[(?:\\.|[^\]\\])*\]|\\.)(\+(?!\?))?/g;

/**
 * The same pattern, with `[a-z][a-z]*` for each `[a-z]+`. Once a process has compiled many patterns,
 * V8 keeps a frame for each character of the latter, and a few million overflow its stack. It always
 * does so for a repeated group, and under the `u` flag: bound those.
 */
export function forLongText({ source, flags }: RegExp): RegExp {
  const unroll = (whole: string, one: string, plus?: string) => (plus ? `${one}${one}*` : whole);
  return new RegExp(source.replace(atom, unroll), flags);
}

/** Cuts long text, and says by how much. */
export function abridge(text: string, maxLength: number): string {
  if (text.length <= maxLength) return text;
  return `${text.slice(0, maxLength)}… (${text.length - maxLength} more characters)`;
}

/** Such as "1 record" or "3 records". */
export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** One word for a POSIX shell, in quotes only if it needs them. */
export function shellWord(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
