import { isJsonObject, membersAsText, type Json } from '../../core/json.js';
import { forLongText } from '../../core/text.js';
import { decode } from '../../core/url.js';
import { spellReader } from '../label.js';

// A text is cut generously, and a value is not cut at all: each of its words, and each pair of
// neighbours, must be a token of the text. So `bob@corp.example.evil` is not `bob@corp.example`.

const MAX_VALUE_LENGTH = 4096;
/** No value is spelled like a longer word, and patterns could overflow the stack on one. */
const MAX_SPELLED_LENGTH = 16 * MAX_VALUE_LENGTH;

const wordPattern = forLongText(/\S+/g);
const characterCode = forLongText(/&#(x[\da-f]+|\d+);?/gi);

/** Most words: they have one spelling, and no pieces. */
const plainWord = /^[a-z]\w*$/i;
/** A comma between digits is part of a number, and an apostrophe part of a name. */
const separator = /[;"<>()[\]{}|`“”«»]|(?<!\d),|,(?!\d)/;
const opening = `'‘*$€£¥`;
const closing = `'’*.:!?€`;
const decimal = /^-?(?:\d+|\d{1,3}(?:,\d{3})+)(?:\.\d+)?$/;
const webAddress = /^(?:https?:\/\/|(?=www\.))([\w-]+(?:\.[\w-]+)+)(?:\/$|$|(?=[/:]))/i;
const currency = /\p{Sc}|^\s{0,4096}[A-Z]{3}(?=\s)|(?<=[\d\s])[A-Z]{3}\s{0,4096}$/gu;

const entities = new Map(
  Object.entries({ period: '.', colon: ':', sol: '/', bsol: '\\', percnt: '%' }),
);
const linkMark =
  /\/\/|\\\\|\b(?:https?|mailto|tel|data|file|javascript):.|[\p{L}\p{M}\p{N}\p{So}-][.。]\p{L}[\p{L}\p{M}]|\d\.\d{1,4096}\.\d{1,4096}\.\d/iu;
/** It looks like a host, but no top-level domain is spelled so. */
const fileName = /^[\w-]{1,4096}\.(?:txt|csv|json|pdf|docx?|xlsx?|pptx?|png|jpe?g)$/i;

function trimmed(text: string, fromStart: string, fromEnd: string): string {
  let [start, end] = [0, text.length];
  while (start < end && fromStart.includes(text.charAt(start))) start++;
  while (start < end && fromEnd.includes(text.charAt(end - 1))) end--;
  return text.slice(start, end);
}

/** One spelling for `1,200.0` and `1200`, and for `https://A.example/` and `a.example`. */
function spell(word: string): string {
  if (word.length > MAX_SPELLED_LENGTH) return word;
  if (decimal.test(word)) {
    const digits = word.replaceAll(',', '');
    return word.includes('.') ? trimmed(trimmed(digits, '', '0'), '', '.') : digits;
  }
  const [site, host] = webAddress.exec(word) ?? [];
  return site && host ? host.toLowerCase() + word.slice(site.length) : spellReader(word);
}

/** What a word holds, without the punctuation around it. */
function piecesOf(word: string): string[] {
  const pieces = word.split(separator).map((piece) => trimmed(piece, opening, closing));
  return pieces.filter(Boolean).map(spell);
}

function* tokens(words: Iterable<string>, withPieces: boolean): Generator<string> {
  let previous: string | undefined;
  for (const word of words) {
    const isPlain = plainWord.test(word);
    const whole = isPlain ? word : spell(word);
    const pieces = isPlain ? [] : piecesOf(word);
    yield whole;
    if (withPieces) for (const piece of pieces) if (piece !== whole) yield piece;
    if (previous !== undefined) yield `${previous} ${pieces[0] ?? whole}`;
    previous = pieces.at(-1) ?? whole;
  }
}

function* wordsOf(text: string): Generator<string> {
  for (const [word] of text.matchAll(wordPattern)) yield word;
}

/** All that the keys and values of some JSON can be evidence of. */
export function* tokensIn(value: Json): Generator<string> {
  if (typeof value === 'string' || typeof value === 'number') {
    yield* tokens(wordsOf(String(value)), true);
  } else if (typeof value === 'object' && value !== null) {
    for (const [key, member] of membersAsText(value)) {
      if (isJsonObject(value)) yield* tokensIn(key);
      yield* tokensIn(member);
    }
  }
}

/** The tokens that a text must have for this value to come from it. None will do for a long one. */
export function tokensNeeded(value: string): string[] | undefined {
  if (value.length > MAX_VALUE_LENGTH) return undefined;
  return [...new Set(tokens(value.split(/\s+/), false))];
}

/** A vouched field stands for its whole value, and for no word within it. */
export function asOneToken(value: string): string {
  return value.split(/\s/).map(spell).join(' ');
}

export function isPair(token: string): boolean {
  return token.includes(' ');
}

/** In any spelling that some server might read as one. */
export function isNumber(value: string): boolean {
  const bare = piecesOf(value.replace(/[\s,_]/g, '')).join('');
  return /\d/.test(bare) && !Number.isNaN(Number(bare));
}

/** A number, perhaps with its currency, in the digits of any script. */
export function isAmount(value: string): boolean {
  return isNumber(value.replace(/\p{Nd}/gu, '1').replace(currency, ''));
}

/** Nothing in it is an escape, or sets a part off. */
export function isOnePart(token: string): boolean {
  return /^[\w ,.'"()-]*$/.test(token);
}

/** What a tool could take out of a query or a URL, such as the address in `from:ada@corp.example`. */
export function partsOf(token: string): string[] {
  return unescaped(token)
    .split(/[:=/?&#]/)
    .filter(skeleton);
}

/** What is left of a token when a tool echoes it in another case, or with other punctuation. */
export function skeleton(token: string): string {
  return token
    .normalize('NFKD')
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]/gu, '');
}

/** As a browser, or a reader of HTML or Markdown, would show the characters that make a link. */
function unescaped(text: string): string {
  const character = (code: number) => (code <= 0x10ffff ? String.fromCodePoint(code) : '');
  return decode(
    text
      .replace(characterCode, (_, code: string) => character(Number(`0${code}`)))
      .replace(/&(\w{1,16});/g, (whole, name: string) => entities.get(name) ?? whole),
  )
    .replace(/\\(?=[.:/@])|[*~]|\p{Default_Ignorable_Code_Point}/gu, '')
    .normalize('NFKC');
}

function looksLikeLink(text: string): boolean {
  return linkMark.test(unescaped(text));
}

/** Whatever a reader's program might make a link of: URLs, hosts and mail addresses. */
export function* linksIn(text: string): Generator<string> {
  for (const word of wordsOf(text)) {
    if (!looksLikeLink(word)) continue;
    // From the first piece that is one to the word's end, since a URL may hold a separator.
    const pieces = word.split(separator);
    const before = pieces.slice(0, Math.max(pieces.findIndex(looksLikeLink), 0));
    const start = before.reduce((length, piece) => length + piece.length + 1, 0);
    const link = trimmed(word.slice(start), opening, `${closing},;")]>\`”»`);
    if (!fileName.test(link)) yield link;
  }
}
