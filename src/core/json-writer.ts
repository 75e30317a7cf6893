import { AsWritten } from './json-digits.js';
import { unreadStrings } from './json-unread.js';
import type { Json, JsonObject } from './json.js';
import { piecesOf, STEP_LENGTH, type Steps } from './steps.js';

/** An object or array that is being written. */
interface Open {
  readonly container: JsonObject | readonly Json[];
  /** An object's. */
  readonly keys: readonly string[] | undefined;
  readonly unread: ReadonlyMap<string, string> | undefined;
  /** Where its text starts. */
  readonly start: number;
  next: number;
  comma: '' | ',';
}

const shortAndPlain = /^[\w .-]{0,40}$/;

/** A call's arguments are asked for again and again: for its key, its card and its record. */
const longSubjects = new WeakMap<object, string>();

/** The text with sorted keys of a long object or array that was written so, or of a member of one. */
export function knownSubjectOf(value: Json | undefined): string | undefined {
  return typeof value === 'object' && value !== null ? longSubjects.get(value) : undefined;
}

/** Remembers what `make` gives for long arguments, which a commit that others wait for asks again. */
export function onceIfLong(make: (args: JsonObject) => string): typeof make {
  const made = new WeakMap<JsonObject, string>();
  return (args) => {
    const text = made.get(args) ?? make(args);
    if (longSubjects.has(args)) made.set(args, text);
    return text;
  };
}

/** Compact JSON, with the numbers that were read spelled as they were. */
export function* writeJson(root: Json, sortKeys = false): Steps<string> {
  const writer = new Writer(root, sortKeys ? 'sorted' : 'plain');
  let text = writer.step();
  while (!writer.isDone) {
    yield;
    text += writer.step();
  }
  for (const [container, start, end] of writer.long) {
    longSubjects.set(container, text.slice(start, end));
  }
  return text;
}

/** The same in pieces, each made when it is asked for. A string that was not read leaves as it came. */
export function* jsonPieces(root: Json): Generator<string, void> {
  const writer = new Writer(root, 'relayed');
  do yield writer.step();
  while (!writer.isDone);
}

class Writer {
  readonly long: [container: object, start: number, end: number][] = [];
  readonly #open: Open[] = [];
  #pieces: string[] = [];
  #length = 0;
  /** What is left of a string that is too long for one step. */
  #unfinished: Iterator<string, void> | undefined;

  constructor(
    root: Json,
    private readonly style: 'plain' | 'sorted' | 'relayed',
  ) {
    this.#add(this.#begin(root, 0));
  }

  get isDone(): boolean {
    return this.#open.length === 0 && !this.#unfinished;
  }

  step(): string {
    for (const until = this.#length + STEP_LENGTH; this.#length < until;) {
      const open = this.#open.at(-1);
      if (this.#unfinished) this.#add(this.#moreOfString(this.#unfinished));
      else if (open) this.#add(this.#nextOf(open));
      else break;
    }
    const text = this.#pieces.join('');
    this.#pieces = [];
    return text;
  }

  #nextOf(open: Open): string {
    const { container, keys, comma } = open;
    if (open.next === (keys ?? container).length) return this.#close(open);
    const key = keys?.[open.next];
    const position = key ?? open.next;
    const unread = open.unread?.get(key ?? '');
    const member = unread ?? (container as JsonObject)[position];
    open.next++;
    if (member === undefined && keys) return '';
    open.comma = ',';
    const before = key === undefined ? comma : `${comma}${quote(key)}:`;
    if (unread) {
      this.#unfinished = piecesOf(unread);
      return before;
    }
    const spelling = typeof member === 'number' ? AsWritten.at(container, position) : undefined;
    return before + (spelling ?? this.#begin(member ?? null, before.length));
  }

  /** A value's text, or its start. It will stand `offset` past what is written. */
  #begin(value: Json, offset: number): string {
    if (typeof value === 'string') {
      if (value.length <= STEP_LENGTH) return quote(value);
      this.#unfinished = quoteInPieces(value);
      return '';
    }
    if (typeof value !== 'object' || value === null) {
      return typeof value === 'boolean' || Number.isFinite(value) ? String(value) : 'null';
    }
    const known = this.#isNearTopOfSubject && longSubjects.get(value);
    if (known) return known;
    const keys = Array.isArray(value) ? undefined : Object.keys(value);
    if (keys && this.style === 'sorted') sort(keys);
    const unread = this.style === 'relayed' ? unreadStrings.get(value) : undefined;
    const start = this.#length + offset;
    this.#open.push({ container: value, keys, unread, start, next: 0, comma: '' });
    return keys ? '{' : '[';
  }

  #moreOfString(pieces: Iterator<string, void>): string {
    const { done, value } = pieces.next();
    if (done) this.#unfinished = undefined;
    return value ?? '';
  }

  #close({ container, keys, start }: Open): string {
    this.#open.pop();
    const end = this.#length + 1;
    if (this.#isNearTopOfSubject && end - start > STEP_LENGTH)
      this.long.push([container, start, end]);
    return keys ? '}' : ']';
  }

  get #isNearTopOfSubject(): boolean {
    return this.style === 'sorted' && this.#open.length <= 1;
  }

  #add(text: string): void {
    this.#pieces.push(text);
    this.#length += text.length;
  }
}

/** A call of `sort` costs more than a few keys do. */
function sort(keys: string[]): void {
  if (keys.length > 8) return void keys.sort();
  for (let end = 1; end < keys.length; end++) {
    const key = keys[end] ?? '';
    let at = end;
    for (let other; at > 0 && (other = keys[at - 1] ?? '') > key; at--) keys[at] = other;
    keys[at] = key;
  }
}

function* quoteInPieces(text: string): Generator<string, void> {
  yield '"';
  for (const piece of piecesOf(text)) yield JSON.stringify(piece).slice(1, -1);
  yield '"';
}

/** A call of `JSON.stringify` costs more than a short text's characters do. */
function quote(text: string): string {
  return shortAndPlain.test(text) ? `"${text}"` : JSON.stringify(text);
}
