import type { Edit, Span } from './types.js';

/** Calls `visit` for each match of a global pattern, without the copy that `matchAll` makes. */
export function forEachMatch(
  pattern: RegExp,
  text: string,
  visit: (match: RegExpExecArray) => void,
): void {
  pattern.lastIndex = 0;
  for (let match = pattern.exec(text); match; match = pattern.exec(text)) visit(match);
}

/** Each match, or its first group if it has one, which must end the match. */
export function spansOf(pattern: RegExp, text: string): Span[] {
  const spans: Span[] = [];
  forEachMatch(pattern, text, ({ index, 0: whole, 1: hidden = whole }) => {
    spans.push({ start: index + whole.length - hidden.length, end: index + whole.length });
  });
  return spans;
}

/** In order, with those that overlap made one. */
export function merged(edits: Edit[]): Edit[] {
  if (edits.length < 2) return edits;
  const apart: Edit[] = [];
  for (const edit of edits.sort((a, b) => a.start - b.start)) {
    const last = apart.at(-1);
    if (!last || edit.start >= last.end) apart.push(edit);
    else if (edit.end > last.end) apart[apart.length - 1] = { ...last, end: edit.end };
  }
  return apart;
}

export function applyEdits(text: string, edits: readonly Edit[]): string {
  const pieces = edits.map((edit, i) => text.slice(edits[i - 1]?.end ?? 0, edit.start) + edit.text);
  return pieces.join('') + text.slice(edits.at(-1)?.end);
}
