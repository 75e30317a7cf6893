const SIMPLE_KEY = String.raw`[\w-]+|"[^"]*"|'[^']*'`;
const DOTTED_KEY = String.raw`(?:${SIMPLE_KEY})(?:\s*\.\s*(?:${SIMPLE_KEY}))*`;
const STEP = new RegExp(SIMPLE_KEY, 'g');
const HEADER = new RegExp(String.raw`^\s*\[(\[?)\s*(${DOTTED_KEY})\s*\]\]?\s*(?:#.*)?$`);
const ASSIGNMENT = new RegExp(String.raw`^\s*(${DOTTED_KEY})\s*=`);
const STRING_OR_COMMENT =
  /"""(?:\\[^]|[^\\])*?"{3,5}|'''[^]*?'{3,5}|"(?:\\.|[^"\\\n])*"|'[^'\n]*'|#.*/g;

type KeyPath = readonly PropertyKey[];

/** A key, table or item of a list of tables, with the line that first names it. */
interface Spot {
  readonly line: number | undefined;
  within?: Map<string, Spot>;
  lastItem?: Spot;
}

/**
 * The parser keeps no positions, so this finds them in text that it has already accepted: the line
 * of a key, or of the nearest table or key that holds it.
 */
export function lineFinder(text: string): (path: KeyPath) => number | undefined {
  const root: Spot = { line: undefined };
  let table = root;

  withoutLongStrings(text)
    .split(/\r?\n/)
    .forEach((line, i) => {
      const [, isList, header] = HEADER.exec(line) ?? [];
      const key = header ?? ASSIGNMENT.exec(line)?.[1];
      if (key === undefined) return;
      const spot = stepsOf(key).reduce(
        (parent, step) => enter(parent.lastItem ?? parent, step, i + 1),
        header === undefined ? table : root,
      );
      if (isList) spot.lastItem = enter(spot, String(spot.within?.size ?? 0), i + 1);
      if (header !== undefined) table = spot.lastItem ?? spot;
    });

  return (path) => {
    let spot = root;
    for (const step of path) {
      const inner = spot.within?.get(String(step));
      if (!inner) break;
      spot = inner;
    }
    return spot.line;
  };
}

function enter(parent: Spot, step: string, line: number): Spot {
  const spot = parent.within?.get(step) ?? { line };
  (parent.within ??= new Map()).set(step, spot);
  return spot;
}

/** Their lines could pass for keys. */
function withoutLongStrings(text: string): string {
  return text.replace(STRING_OR_COMMENT, (token) =>
    token.includes('\n') ? token.replace(/[^\n]/g, '') : token,
  );
}

function stepsOf(dottedKey: string): string[] {
  const steps = dottedKey.match(STEP) ?? [];
  return steps.map((step) => (/^["']/.test(step) ? step.slice(1, -1) : step));
}
