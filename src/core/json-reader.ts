import { Refusal } from './errors.js';
import { AsWritten, type Spellings } from './json-digits.js';
import type { Long, Outline, Part } from './json-outline.js';
import { notJson, Tokens } from './json-tokens.js';
import { defineUnread, unreadStrings } from './json-unread.js';
import type { Json, JsonObject } from './json.js';
import type { Steps } from './steps.js';
import { abridge } from './text.js';

const SHOWN_KEY_LENGTH = 100;

interface Leniency {
  /** As in `JSON.parse`. If a key is there twice, the numbers then lose their spelling. */
  readonly lastKeyWins?: boolean;
  /** An object's long strings are checked, but decoded only if they are read. */
  readonly isLazy?: boolean;
}

/** `JSON.parse`, a part at a time, with what it does not tell: a repeated key, and numbers' digits. */
export function* readJson(text: string, outline: Outline, leniency?: Leniency): Steps<Json> {
  const seeksRepeats = outline.keys > 1 && (!leniency?.lastKeyWins || outline.spellings > 0);
  const builder = new Builder(text, seeksRepeats, leniency?.isLazy);
  const { long } = outline;
  let value = builder.parse({ start: 0, end: text.length, long });
  if (long) value = yield* builder.build(long);

  if (seeksRepeats && builder.keys < outline.keys) {
    if (!leniency?.lastKeyWins) yield* refuseRepeatedKey(new Tokens(text));
  } else if (outline.spellings > 0) {
    const speller = new Speller(new Tokens(text), value);
    while (!speller.step()) yield;
  }
  return value;
}

/** Every character goes through `JSON.parse`, so nothing rests on the outline being right. */
class Builder {
  keys = 0;

  constructor(
    private readonly text: string,
    private readonly countsKeys: boolean,
    private readonly isLazy = false,
  ) {}

  /** A long value in it reads as null. */
  parse({ start, end, long }: Part, opener = '', closer = ''): Json {
    const { text } = this;
    const inner = long
      ? `${text.slice(start, long.start)}null${text.slice(long.end, end)}`
      : text.slice(start, end);
    let value;
    try {
      value = JSON.parse(opener + inner + closer) as Json;
    } catch (error) {
      const at = start - opener.length + Number(/ JSON at position (\d+)/.exec(String(error))?.[1]);
      const skipped = long && at > long.start ? long.end - long.start - 'null'.length : 0;
      throw notJson(text, Number.isNaN(at) ? undefined : at + skipped);
    }
    if (this.countsKeys) this.keys += countKeys(value);
    return value;
  }

  build(long: Long): Steps<Json> {
    return this.text[long.start] === '"' ? this.#string(long) : this.#container(long);
  }

  *#string({ parts }: Long, keeps = true): Steps<string> {
    let whole = '';
    for (const part of parts) {
      const piece = this.parse(part, '"', '"') as string;
      if (keeps) whole += piece;
      yield;
    }
    return whole;
  }

  *#container({ start, end, parts }: Long): Steps<Json> {
    const { text } = this;
    const lists: Json[][] = [];
    const object = {};
    for (const part of parts) {
      const members = this.parse(part, text[start], text[end - 1]) as Json[] | JsonObject;
      const count = (Array.isArray(members) ? members : Object.keys(members)).length;
      if (count === 0 && parts.length > 1) throw notJson(text, part.end);
      if (!Array.isArray(members)) yield* this.#addTo(object, members, part.long);
      else lists.push(part.long ? [yield* this.build(part.long)] : members);
      yield;
    }
    return lists.length > 0 ? ([] as Json[]).concat(...lists) : object;
  }

  *#addTo(object: object, members: JsonObject, long: Long | undefined): Steps<void> {
    for (const [key, short] of Object.entries(members)) {
      if (Object.hasOwn(object, key)) {
        this.keys--;
        unreadStrings.get(object)?.delete(key);
      }
      if (long && this.isLazy && this.text[long.start] === '"') {
        yield* this.#string(long, false);
        defineUnread(object, key, this.text.slice(long.start, long.end));
      } else {
        const value = long ? yield* this.build(long) : short;
        // To assign `__proto__` would add no member.
        Object.defineProperty(object, key, {
          value,
          enumerable: true,
          writable: true,
          configurable: true,
        });
      }
    }
  }
}

function countKeys(value: Json | undefined): number {
  if (typeof value !== 'object' || value === null) return 0;
  let count = 0;
  if (Array.isArray(value)) {
    for (const item of value as Json[]) if (typeof item === 'object') count += countKeys(item);
  } else {
    for (const key of Object.keys(value)) count += 1 + countKeys((value as JsonObject)[key]);
  }
  return count;
}

function* refuseRepeatedKey(tokens: Tokens): Steps<void> {
  /** For each open container, the keys that it has had. */
  const open: (Set<string> | undefined)[] = [];
  for (let token; (token = tokens.next()) !== 'end';) {
    if (token === 'pause') yield;
    else if (token === 'open') open.push(undefined);
    else if (token === 'close') open.pop();
    else if (token === 'colon') {
      const { key } = tokens;
      const keys = (open[open.length - 1] ??= new Set());
      if (keys.size < keys.add(key).size) continue;
      const shown = abridge(JSON.stringify(key), SHOWN_KEY_LENGTH);
      throw new Refusal('bad_request', `The JSON has the key ${shown} twice.`);
    }
  }
}

interface Open {
  readonly parent: Open | undefined;
  readonly container: JsonObject | readonly Json[];
  index: number;
  spellings: Spellings | undefined;
}

/** Walks a text and its value side by side, and leaves with each container its numbers' places. */
class Speller {
  #open: Open;

  constructor(
    private readonly tokens: Tokens,
    root: Json,
  ) {
    this.#open = { parent: undefined, container: [root], index: 0, spellings: undefined };
  }

  /** Tells whether it has come to the end. */
  step(): boolean {
    const { tokens } = this;
    let open = this.#open;
    let token;
    while ((token = tokens.next()) !== 'pause' && token !== 'end') {
      if (token === 'comma') open.index++;
      else if (token === 'spelled') this.#note(open);
      else if (token === 'open') {
        const { container: outer, index } = open;
        const container = (outer as JsonObject)[Array.isArray(outer) ? index : tokens.key];
        open = { parent: open, container: container as JsonObject, index: 0, spellings: undefined };
      } else if (token === 'close') {
        if (open.spellings) new AsWritten(open.container, open.spellings, tokens.text);
        open = open.parent ?? open;
      }
    }
    this.#open = open;
    return token === 'end';
  }

  #note(open: Open): void {
    const { container, index, spellings } = open;
    const { tokens } = this;
    if (Array.isArray(container)) {
      (open.spellings ??= new Array<number>(container.length))[index] = tokens.start;
    } else if (spellings) spellings.push(tokens.key, tokens.start);
    else open.spellings = [tokens.key, tokens.start];
  }
}
