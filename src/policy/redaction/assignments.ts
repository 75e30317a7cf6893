import { forLongText } from '../../core/text.js';
import { quotedEnd } from './json.js';
import { isSecretName } from './secret-names.js';
import { forEachMatch } from './spans.js';
import type { Span } from './types.js';

/** A name starts only where a word does, so each word is read once. */
const name = String.raw`(?:(?:api|access|secret|private) )?[\w.-]+`;
const operator = String.raw`["']?\]?[ \t]*(?:=>|[:?]?=(?!=)|:(?!:|//))`;
const pair = String.raw`(?<![\w.-])(${name})${operator}`;
const flag = String.raw`(?<![\w.-])--([\w-]+)[ \t]+(?![-=\s])`;
const element = String.raw`<([\w.-]+)>`;

/** `NAME=`, `"name": `, `env['NAME'] = `, `--name ` or `<name>`, up to where the value starts. */
const assignment = forLongText(new RegExp(String.raw`(?:${pair}|${flag}|${element})[ \t]*`, 'gi'));

/** What may stand before a line's first word: indentation, a line number, a list or diff mark. */
const lineStart = /(?<=^(?:[\w./-]{0,128}:)?[\d \t:→<>#+-]{0,64}(?:export |ENV )?)/my;
const headerName = /(?:authorization|cookie)$/i;
const yamlBlock = forLongText(/[|>][+-]?\r?\n([ \t]+)/y);
const openingQuote = /[bfru]?(?:("""|''')|["'`])/y;

const nextPair = String.raw`[&; ][\w.-]{1,64}=[^=\s]`;
const valueEnds = {
  line: new RegExp(String.raw`[\r\n]|${nextPair}|$`, 'g'),
  word: new RegExp(String.raw`\s|["',;](?=[\s)\]},]|$)|${nextPair}|$`, 'g'),
  header: /[\r\n]|$/g,
  quotedHeader: /[\r\n]|["'](?=[\s)\]}]|$)|$/g,
  element: /<(?!!\[CDATA)|$/g,
};

/** The values that text gives to secret names. */
export function assignedSecrets(text: string): Span[] {
  const spans: Span[] = [];
  forEachMatch(assignment, text, ({ index, 0: whole, 1: key, 2: option, 3: tag }) => {
    if (!isSecretName(key ?? option ?? tag ?? '')) return;
    const start = index + whole.length;
    const span = delimitedValue(text, start) ?? {
      start,
      end: search(tag ? valueEnds.element : endOfBareValue(text, index, key), text, start),
    };
    if (span.end > span.start) spans.push(span);
    assignment.lastIndex = span.end;
  });
  return spans;
}

/** A setting on a line of its own may hold spaces; in the middle of a line it is one word. */
function endOfBareValue(text: string, nameStart: number, key: string | undefined): RegExp {
  if (key === undefined) return valueEnds.word;
  const startsLine = matchAt(lineStart, text, nameStart) !== null;
  if (headerName.test(key)) return startsLine ? valueEnds.header : valueEnds.quotedHeader;
  return startsLine ? valueEnds.line : valueEnds.word;
}

function delimitedValue(text: string, start: number): Span | undefined {
  const block = matchAt(yamlBlock, text, start);
  if (block) return { start, end: indentedEnd(text, start, block[1] ?? '') };

  const opening = matchAt(openingQuote, text, start);
  if (!opening) return undefined;
  const inside = start + opening[0].length;
  const [, tripleQuote] = opening;
  const end = tripleQuote ? text.indexOf(tripleQuote, inside) : quotedEnd(text, inside - 1) - 1;
  return { start: inside, end: end < 0 ? text.length : end };
}

/** The end of the last line in the run, after the one at `start`, that has this indentation. */
function indentedEnd(text: string, start: number, indentation: string): number {
  let end = text.indexOf('\n', start);
  while (end >= 0 && text.startsWith(indentation, end + 1)) end = text.indexOf('\n', end + 1);
  return end < 0 ? text.length : end;
}

function matchAt(pattern: RegExp, text: string, position: number): RegExpExecArray | null {
  pattern.lastIndex = position;
  return pattern.exec(text);
}

function search(pattern: RegExp, text: string, from: number): number {
  return matchAt(pattern, text, from)?.index ?? text.length;
}
