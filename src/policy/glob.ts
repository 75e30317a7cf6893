/** The literal runs of a pattern, between which `*` stands. */
export type Glob = readonly string[];

/** Takes each run at its first place, which is never wrong, so nothing is tried twice. */
export function matchesGlob(glob: Glob, text: string): boolean {
  const first = glob[0] ?? '';
  if (glob.length === 1) return text === first;
  const last = glob.at(-1) ?? '';
  if (!text.startsWith(first) || !text.endsWith(last)) return false;

  let position = first.length;
  for (let i = 1; i < glob.length - 1; i++) {
    const run = glob[i] ?? '';
    const found = text.indexOf(run, position);
    if (found < 0) return false;
    position = found + run.length;
  }
  return position <= text.length - last.length;
}

/** Whether `outer` matches every text that `inner` does. */
export function globIncludes(outer: Glob, inner: Glob): boolean {
  // No run holds this character, so only a `*` of the outer can take it.
  return matchesGlob(outer, inner.join('\uffff'));
}

/** Whether some text matches both. */
export function globsOverlap(a: Glob, b: Glob): boolean {
  if (a.length === 1 || b.length === 1) return globIncludes(a, b) || globIncludes(b, a);
  // With a `*` in each, only their ends can disagree.
  const [aFirst = '', aLast = '', bFirst = '', bLast = ''] = [a[0], a.at(-1), b[0], b.at(-1)];
  return (
    (aFirst.startsWith(bFirst) || bFirst.startsWith(aFirst)) &&
    (aLast.endsWith(bLast) || bLast.endsWith(aLast))
  );
}
