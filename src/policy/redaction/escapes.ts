import type { Edit } from './types.js';

const escape = /\\(?:u[\da-fA-F]{4}|["\\/bfnrt])/;
const escapes = new RegExp(escape, 'g');
const escapeHere = new RegExp(escape, 'y');

const controls: Readonly<Record<string, string>> = { b: '\b', f: '\f', n: '\n', r: '\r', t: '\t' };

export const linesWithEscapes = new RegExp(`^.*${escape.source}.*`, 'gm');

/** Reads one layer of JSON's escapes. Any other backslash stays. */
export function unescaped(text: string): string {
  if (!text.includes('\\')) return text;
  return text.replace(escapes, (written) => {
    const letter = written.charAt(1);
    if (letter === 'u') return String.fromCharCode(parseInt(written.slice(2), 16));
    return controls[letter] ?? letter;
  });
}

/** Carries ordered edits of `unescaped(text)` back to `text`. */
export function beforeUnescaping(text: string, edits: readonly Edit[]): Edit[] {
  let written = 0;
  let read = 0;
  const advanceTo = (position: number) => {
    for (; read < position; read++) written += widthAt(text, written);
    return written;
  };
  return edits.map((edit) => ({
    start: advanceTo(edit.start),
    end: advanceTo(edit.end),
    text: edit.text.replace(/["\\]/g, '\\$&'),
  }));
}

/** Moves the ends of ordered edits that fall inside an escape to just after it. */
export function keepingEscapesWhole(text: string, edits: readonly Edit[]): Edit[] {
  let boundary = 0;
  const advanceTo = (position: number) => {
    while (boundary < position) boundary += widthAt(text, boundary);
    return boundary;
  };
  return edits
    .map((edit) => ({ start: advanceTo(edit.start), end: advanceTo(edit.end), text: edit.text }))
    .filter(({ start, end }) => start < end);
}

function widthAt(text: string, position: number): number {
  if (text[position] !== '\\') return 1;
  escapeHere.lastIndex = position;
  return escapeHere.test(text) ? escapeHere.lastIndex - position : 1;
}
