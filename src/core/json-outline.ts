import { Refusal } from './errors.js';
import { notJson, Tokens } from './json-tokens.js';
import { STEP_LENGTH, type Steps } from './steps.js';

/** A stretch of a text. */
export interface Span {
  readonly start: number;
  readonly end: number;
}

/** An object, array or string that is too long for one step, cut between members or characters. */
export interface Long extends Span {
  readonly parts: readonly Part[];
}

export interface Part extends Span {
  /** Then that value, with any key, is all that the part holds. */
  readonly long?: Long | undefined;
}

/** What is known of a JSON text before any value is built. */
export interface Outline {
  /** Objects and arrays count as well as what they hold. */
  readonly values: number;
  readonly keys: number;
  /** The numbers that a double might respell. */
  readonly spellings: number;
  readonly long: Long | undefined;
}

/** An object or array whose end has not come. */
interface Open {
  readonly parent: Open | undefined;
  readonly start: number;
  /** Its bracket, or the comma that ended its last part. */
  cut: number;
  /** Its bracket, or its last comma. */
  comma: number;
  keys: number;
  parts: Part[] | undefined;
}

/** Refuses as soon as a limit is passed. */
export function* outlineOf(
  text: string,
  maxDepth: number,
  maxValues = Infinity,
  maxKeys = Infinity,
): Steps<Outline> {
  const outline = new Outliner(new Tokens(text), maxDepth, maxValues, maxKeys);
  while (!outline.step()) yield;
  return outline;
}

class Outliner implements Outline {
  values = 0;
  keys = 0;
  spellings = 0;
  /** The value that has just ended, if it is long. */
  long: Long | undefined;
  #open: Open | undefined;
  #depth = 0;
  #commas = 0;
  #stringParts: Part[] | undefined;

  constructor(
    private readonly tokens: Tokens,
    private readonly maxDepth: number,
    private readonly maxValues: number,
    private readonly maxKeys: number,
  ) {}

  /** Tells whether it has come to the end. */
  step(): boolean {
    const { tokens } = this;
    let token;
    while ((token = tokens.next()) !== 'pause' && token !== 'end') {
      if (token === 'comma') this.#endMember(false);
      else if (token === 'close') this.#close();
      else if (token === 'colon') this.#endKey();
      else if (token === 'part') this.#cutString(tokens.end);
      else {
        this.values++;
        if (token === 'open') this.#enter();
        else if (token === 'spelled') this.spellings++;
        else if (this.#stringParts) this.#endString();
      }
    }
    const { text, start } = tokens;
    // A key passes for a value until its colon comes.
    if (this.values > this.maxValues + (token === 'end' ? 0 : 1)) {
      const detail = `The JSON is over the limit of ${this.maxValues} values (json_values).`;
      throw new Refusal('too_large', detail);
    }
    if (token === 'end' && (this.#open ?? this.#stringParts)) throw notJson(text, text.length);
    // So that the limit on values is one on all else too.
    if (token === 'pause' && Math.max(this.#commas, this.keys) > this.values) {
      throw notJson(text, start);
    }
    return token === 'end';
  }

  #enter(): void {
    if (++this.#depth > this.maxDepth) {
      const detail = `The JSON is nested past the limit of ${this.maxDepth} levels (json_depth).`;
      throw new Refusal('bad_request', detail);
    }
    const { start } = this.tokens;
    this.#open = { parent: this.#open, start, cut: start, comma: start, keys: 0, parts: undefined };
  }

  #endKey(): void {
    this.keys++;
    this.values--;
    this.long = undefined;
    // To list an object's keys is one step, however many they are.
    if (this.#open && ++this.#open.keys > this.maxKeys) {
      const detail = `An object in the JSON is over the limit of ${this.maxKeys} keys (json_keys).`;
      throw new Refusal('too_large', detail);
    }
  }

  #endMember(isLast: boolean): Open {
    const { long } = this;
    const { text, start: at } = this.tokens;
    const open = this.#open;
    if (!open) throw notJson(text, at);
    if (!isLast) this.#commas++;
    if (long && open.comma > open.cut) cut(open, open.comma);
    if (long || at - open.cut > STEP_LENGTH || (isLast && open.parts)) cut(open, at, long);
    open.comma = at;
    this.long = undefined;
    return open;
  }

  #close(): void {
    const { parent, start, parts } = this.#endMember(true);
    this.long = parts && { start, end: this.tokens.end, parts };
    this.#open = parent;
    this.#depth--;
  }

  #cutString(end: number): Part[] {
    const parts = (this.#stringParts ??= []);
    parts.push({ start: parts.at(-1)?.end ?? this.tokens.start + 1, end });
    return parts;
  }

  #endString(): void {
    const { start, end } = this.tokens;
    this.long = { start, end, parts: this.#cutString(end - 1) };
    this.#stringParts = undefined;
  }
}

function cut(open: Open, end: number, long?: Long): void {
  (open.parts ??= []).push({ start: open.cut + 1, end, long });
  open.cut = end;
}
