export class LimitPassed extends Error {}

export const tooDeep = (maxDepth: number): LimitPassed =>
  new LimitPassed(`The command is nested more than ${maxDepth} levels deep (shell_depth).`);

/** Bash's own limit. The parser's time grows with the square of their number. */
const maxPendingHereDocuments = 16;

const quickToParse = 256;

const inCode =
  /\\[^]|\$'(?:[^'\\]|\\[^])*'?|'[^']*'?|(?<![^\s;&|(])#.*|<<<|<<-?[ \t]*(?<delimiter>(?:[^\s;&|<>()'"]|'[^'\n]*'|"[^"\n]*")+)|\bcase\s+\S{1,200}\s+in\s|\besac\b|\$[{[]|["()}\]\n]/g;
const inQuotes = /\\[^]|\$[({[]|"/g;
const inHereDocument = /\\[^]|\$[({[]/g;

const closers: Readonly<Record<string, string>> = { '(': ')', '$(': ')', '${': '}', '$[': ']' };

/**
 * Measures the nesting of brackets in one pass, because the parser reads the rest of the script
 * again at each level. This is only an estimate: the walk counts levels exactly.
 */
export function refuseDeepNesting(script: string, maxDepth: number): void {
  if (script.length < quickToParse) return;
  // `$((` opens two brackets for one level.
  scan(script, inCode, maxDepth * 2, maxDepth);
}

function scan(text: string, outermost: RegExp, room: number, maxDepth: number): void {
  const open: string[] = [];
  let hereDocuments: string[] = [];
  let [position, depth] = [0, 0];
  /** The depth from which `<<` is a shift. */
  let arithmetic = Infinity;
  for (;;) {
    const expected = open.at(-1);
    const tokens = expected === undefined ? outermost : expected === '"' ? inQuotes : inCode;
    tokens.lastIndex = position;
    const match = tokens.exec(text);
    if (match === null) return;
    position = tokens.lastIndex;
    const [token] = match;
    const closer = token.startsWith('case') ? 'esac' : closers[token];
    if (token === expected) {
      if (open.pop() !== '"' && --depth < arithmetic) arithmetic = Infinity;
    } else if (token === '"') {
      open.push(token);
    } else if (closer !== undefined) {
      open.push(closer);
      if (++depth > room) throw tooDeep(maxDepth);
      if (text.startsWith('((', position - 2)) arithmetic = Math.min(arithmetic, depth);
    } else if (match.groups?.delimiter !== undefined && depth < arithmetic) {
      if (hereDocuments.push(match.groups.delimiter) > maxPendingHereDocuments) {
        throw new LimitPassed(`A line has more than ${maxPendingHereDocuments} here-documents.`);
      }
    } else if (token === '\n') {
      for (const delimiter of hereDocuments) {
        const name = delimiter.replace(/['"\\]/g, '');
        const end = endOfHereDocument(text, position, name);
        if (name === delimiter) {
          scan(text.slice(position, end), inHereDocument, room - depth, maxDepth);
        }
        position = end;
      }
      hereDocuments = [];
    }
  }
}

function endOfHereDocument(text: string, start: number, delimiter: string): number {
  let position = start;
  while (position < text.length) {
    const end = text.indexOf('\n', position) + 1 || text.length;
    if (text.slice(position, end).trim() === delimiter) return end;
    position = end;
  }
  return text.length;
}
