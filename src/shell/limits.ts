import { wrappers } from './programs/wrappers.js';
import { isGlob, namesIn, type Shape } from './word.js';

export class LimitPassed extends Error {}

export const tooDeep = (maxDepth: number): LimitPassed =>
  new LimitPassed(`The command is nested more than ${maxDepth} levels deep (shell_depth).`);

/** What can be judged in one call without keeping other callers waiting. */
export const maxWords = 16_384;

/** How many words a path counts for. A glob is tried against many names, part by part. */
export const weightOf = (path: Shape): number =>
  Math.min(256, isGlob(path) ? 2 + path.length / 4 : 1 + path.length / 128);

/** A file that is changed is compared with every setting and credential. */
export const weightOfChange = (path: Shape): number => 3 * weightOf(path);

/** Bash's own limit. The parser's time grows with the square of their number. */
const maxPendingHereDocuments = 16;

const quickToParse = 256;

const runners = [...Object.keys(wrappers), 'eval exec command builtin'].flatMap(namesIn).join('|');
/** A wrapper with its plain flags, numbers and variables, as in `nice -n 5 `; or `f() `. */
const link = String.raw`(?:${runners}|\w+\(\))[ \t]+(?:[-\dA-Z][-\w=./]*[ \t]+)*`;
const links = new RegExp(link, 'g');

const separator = String.raw`(?:^|[\n;&|(){])`;
const commandStart = String.raw`(?<=${separator}(?:[ \t]*(?:if|then|else|do)[ \t])?)[ \t]*`;

const inCode = new RegExp(
  [
    /\\[^]|\$'(?:[^'\\]|\\[^])*'?|'[^']*'?|(?<![^\s;&|(])#.*/.source,
    /<<<|<<-?[ \t]*(?<delimiter>(?:[^\s;&|<>()'"]|'[^'\n]*'|"[^"\n]*")+)/.source,
    String.raw`${commandStart}(?:(?<keyword>\{|if|for|select|while|until)(?=\s)|(?<chain>(?:${link}){2,}))`,
    /\b(?<branching>case)\s+\S{1,200}\s+in(?=\s)|\b(?:esac|fi|done)\b|\$[{[]|["()}\]\n]/.source,
  ].join('|'),
  'g',
);
const inQuotes = /\\[^]|\$[({[]|"/g;
const inHereDocument = /\\[^]|\$[({[]/g;

const closers: Readonly<Record<string, string>> = {
  '(': ')',
  '$(': ')',
  '${': '}',
  '$[': ']',
  '{': '}',
  if: 'fi',
  case: 'esac',
  for: 'done',
  select: 'done',
  while: 'done',
  until: 'done',
};

/**
 * Measures nesting in one pass, because the parser, or a wrapper, reads the rest of the script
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
    const { keyword, branching, chain, delimiter } = match.groups ?? {};
    const closer = closers[keyword ?? branching ?? token];
    if (token === expected) {
      if (open.pop() !== '"' && --depth < arithmetic) arithmetic = Infinity;
    } else if (token === '"') {
      open.push(token);
    } else if (closer !== undefined) {
      open.push(closer);
      if (++depth > room) throw tooDeep(maxDepth);
      if (text.startsWith('((', position - 2)) arithmetic = Math.min(arithmetic, depth);
    } else if (chain !== undefined) {
      if (chain.split(links, room + 2).length > room + 1) throw tooDeep(maxDepth);
    } else if (delimiter !== undefined && depth < arithmetic) {
      if (hereDocuments.push(delimiter) > maxPendingHereDocuments) {
        throw new LimitPassed(`A line has more than ${maxPendingHereDocuments} here-documents.`);
      }
    } else if (token === '\n') {
      for (const written of hereDocuments) {
        const name = written.replace(/['"\\]/g, '');
        const end = endOfHereDocument(text, position, name);
        if (name === written) {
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
