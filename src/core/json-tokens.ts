import { Refusal } from './errors.js';
import { STEP_LENGTH } from './steps.js';

/** `part` is a stretch of a string that goes on, and `pause` the end of a step. */
type Token = 'open' | 'close' | 'comma' | 'colon' | 'plain' | 'spelled' | 'part' | 'pause' | 'end';

/** A double gives back this many digits, and writes a smaller fraction with an exponent. */
const EXACT_LENGTH = 15;
const SMALL_FRACTION = '0.000000';
const LONGEST_ESCAPE = '\\u0000'.length;
/** Up to this length, a loop is quicker than a pattern. */
const SHORT_RUN = 32;

const NEWLINE = 0x0a;
const SPACE = 0x20;
const QUOTE = 0x22;
const PLUS = 0x2b;
const COMMA = 0x2c;
const MINUS = 0x2d;
const POINT = 0x2e;
const ZERO = 0x30;
const NINE = 0x39;
const COLON = 0x3a;
const BACKSLASH = 0x5c;
const E = 0x65;
const F = 0x66;
const N = 0x6e;
const T = 0x74;
const U = 0x75;
/** The bit by which `{`, `}` and `e` differ from `[`, `]` and `E`. */
const CASE = 0x20;
const OPEN = 0x7b;
const CLOSE = 0x7d;

const notBlank = /[^ \t\r\n]/g;
const notInNumber = /[^\d.eE+-]/g;

/** Finds a JSON text's tokens quickly. The grammar is left to `JSON.parse`. */
export class Tokens {
  start = 0;
  end = 0;
  /** The last string, with its quotes. */
  #stringStart = 0;
  #stringEnd = 0;
  #isInString = false;
  #pauseAt = STEP_LENGTH;

  constructor(readonly text: string) {}

  next(): Token {
    const { text } = this;
    let start = this.end;
    if (start >= this.#pauseAt) {
      this.#pauseAt = start + STEP_LENGTH;
      return 'pause';
    }
    if (start >= text.length) return 'end';
    if (this.#isInString) return this.#string();
    let code = text.charCodeAt(start);
    while (code <= SPACE) {
      start = start - this.end < SHORT_RUN ? start + 1 : search(notBlank, text, start + 1);
      if (start >= text.length) return 'end';
      code = text.charCodeAt(start);
    }
    this.start = start;
    this.end = start + 1;
    if (code === COMMA) return 'comma';
    if (code === COLON) return 'colon';
    if (code === QUOTE) return this.#string();
    if ((code | CASE) === OPEN) return 'open';
    if ((code | CASE) === CLOSE) return 'close';
    if (code === MINUS || (code >= ZERO && code <= NINE)) return this.#number();
    if (code !== T && code !== N && code !== F) throw notJson(text, start);
    this.end = start + (code === F ? 'false' : 'true').length;
    return 'plain';
  }

  /** The last string. Only for a text that is known to be JSON. */
  get key(): string {
    const key = this.text.slice(this.#stringStart + 1, this.#stringEnd - 1);
    return key.includes('\\') ? (JSON.parse(`"${key}"`) as string) : key;
  }

  /** Goes past the closing quote, or about a step further on and outside any escape. */
  #string(): Token {
    const { text, end: from } = this;
    const ahead = text.slice(from, from + STEP_LENGTH);
    const quote = ahead.indexOf('"');
    const limit = from + ahead.length;
    let at = quote < 0 ? limit : from + quote;
    const mayBeInEscape =
      quote < 0
        ? ahead.slice(-LONGEST_ESCAPE).includes('\\')
        : text.charCodeAt(at - 1) === BACKSLASH;
    if (mayBeInEscape) {
      at = from;
      for (let code; at < limit && (code = text.charCodeAt(at)) !== QUOTE;) {
        at += code !== BACKSLASH ? 1 : text.charCodeAt(at + 1) === U ? LONGEST_ESCAPE : 2;
      }
    }
    this.#isInString = at >= limit;
    this.#stringStart = this.start;
    this.#stringEnd = this.end = this.#isInString ? at : at + 1;
    return this.#isInString ? 'part' : 'plain';
  }

  #number(): Token {
    const { text, start } = this;
    let { end } = this;
    let hasPoint = false;
    let hasExponent = false;
    for (; end < text.length && end - start < SHORT_RUN; end++) {
      const code = text.charCodeAt(end);
      if (code >= ZERO && code <= NINE) continue;
      if (code === POINT) hasPoint = true;
      else if ((code | CASE) === E) hasExponent = true;
      else if (code !== PLUS && code !== MINUS) break;
    }
    this.end = end - start < SHORT_RUN ? end : endOfNumber(text, end);
    if (hasExponent || end - start > EXACT_LENGTH) return 'spelled';
    if (hasPoint && text.charCodeAt(end - 1) === ZERO) return 'spelled';
    const digits = text.charCodeAt(start) === MINUS ? start + 1 : start;
    if (text.charCodeAt(digits) !== ZERO) return 'plain';
    const isRespelled = hasPoint ? text.startsWith(SMALL_FRACTION, digits) : digits > start;
    return isRespelled ? 'spelled' : 'plain';
  }
}

export function endOfNumber(text: string, from: number): number {
  return search(notInNumber, text, from);
}

function search(character: RegExp, text: string, from: number): number {
  character.lastIndex = from;
  return character.test(text) ? character.lastIndex - 1 : text.length;
}

/** Says where, if that is known, and quotes nothing: the text may be a secret. */
export function notJson(text: string, offset: number | undefined): Refusal {
  if (offset === undefined) {
    return new Refusal('bad_request', 'Not JSON: a value is missing or misspelled.');
  }
  const before = text.slice(0, offset);
  let line = 1;
  for (let at = 0; at < before.length; at++) if (text.charCodeAt(at) === NEWLINE) line++;
  const place = `line ${line}, column ${offset - before.lastIndexOf('\n')}`;
  return new Refusal('bad_request', `Not JSON: there is a fault at ${place}.`);
}
