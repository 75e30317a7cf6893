const SIMPLE_KEY = String.raw`[\w-]+|"[^"]*"|'[^']*'`;
const DOTTED_KEY = String.raw`(?:${SIMPLE_KEY})(?:\s*\.\s*(?:${SIMPLE_KEY}))*`;
const HEADER = new RegExp(String.raw`^\s*\[(\[?)\s*(${DOTTED_KEY})\s*\]\]?\s*(?:#.*)?$`);
const ASSIGNMENT = new RegExp(String.raw`^\s*(${DOTTED_KEY})\s*=`);
const STRING_OR_COMMENT =
  /"""(?:\\[^]|[^\\])*?"{3,5}|'''[^]*?'{3,5}|"(?:\\.|[^"\\\n])*"|'[^'\n]*'|#.*/g;

type KeyPath = readonly PropertyKey[];

/**
 * The parser keeps no positions, so this finds them in text that it has already accepted: the line
 * of a key, or of the nearest table or key that holds it.
 */
export function lineFinder(text: string): (path: KeyPath) => number | undefined {
  const lines = new Map<string, number>();
  const lastIndex = new Map<string, number>();
  let table: KeyPath = [];

  withoutLongStrings(text)
    .split(/\r?\n/)
    .forEach((line, i) => {
      const [, isList, header] = HEADER.exec(line) ?? [];
      const [, key] = ASSIGNMENT.exec(line) ?? [];
      if (header !== undefined) {
        table = stepsOf(header).reduce<KeyPath>((parent, step, depth, steps) => {
          const id = idOf([...parent, step]);
          if (isList && depth === steps.length - 1)
            lastIndex.set(id, (lastIndex.get(id) ?? -1) + 1);
          const index = lastIndex.get(id);
          return index === undefined ? [...parent, step] : [...parent, step, index];
        }, []);
      }
      if (header === undefined && key === undefined) return;
      const path = [...table, ...stepsOf(key ?? '')];
      for (const id of idsOutward(path)) if (!lines.has(id)) lines.set(id, i + 1);
    });

  return (path) =>
    idsOutward(path)
      .map((id) => lines.get(id))
      .find(Boolean);
}

/** Their lines could pass for keys. */
function withoutLongStrings(text: string): string {
  return text.replace(STRING_OR_COMMENT, (token) =>
    token.includes('\n') ? token.replace(/[^\n]/g, '') : token,
  );
}

function stepsOf(dottedKey: string): string[] {
  const steps = dottedKey.match(new RegExp(SIMPLE_KEY, 'g')) ?? [];
  return steps.map((step) => (/^["']/.test(step) ? step.slice(1, -1) : step));
}

function idOf(path: KeyPath): string {
  return path.map(String).join('\n');
}

function idsOutward(path: KeyPath): string[] {
  return path.map((_step, i) => idOf(path.slice(0, path.length - i)));
}
