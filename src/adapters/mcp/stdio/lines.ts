import { asRefusal, type Refusal } from '../../../core/errors.js';
import type { Json } from '../../../core/json.js';
import type { Meter } from '../../../http/memory.js';
import { countAnswer } from '../../../proxy/answer.js';
import { TooLong } from '../../../proxy/messages.js';
import { MAX_MESSAGE_BYTES } from '../server-message.js';

/** A line that there was no room for. */
export interface Dropped {
  readonly id: Json | undefined;
  readonly refusal: Refusal;
}

/** Enough of either end of a line to hold an id, which servers write first or last. */
const END_LENGTH = 512;
const version = String.raw`\s*"jsonrpc"\s*:\s*"2\.0"\s*`;
const id = String.raw`\s*"id"\s*:\s*("[^"\\\p{Cc}]*"|0|-?[1-9]\d*)\s*`;
const idFirst = new RegExp(String.raw`^\s*\{(?:${version},)?${id},`, 'u');
const idLast = new RegExp(String.raw`,${id}(?:,${version})?\}\s*$`, 'u');

/** Cuts what a server writes into lines, and counts the one that is still coming. */
export class Lines {
  readonly #decoder = new TextDecoder();
  #line = '';
  #length = 0;
  #head = '';
  /** Once it is set, `#line` is only the line's end. */
  #refusal: Refusal | undefined;

  constructor(private readonly meter: Meter) {}

  /** Each line counts until the next is asked for. Fails with TooLong. */
  *read(bytes: Buffer): Generator<string | Dropped, void> {
    const pieces = this.#decoder.decode(bytes, { stream: true }).split('\n');
    for (const [index, piece] of pieces.entries()) {
      this.#add(piece);
      if (index === pieces.length - 1) return;
      const [line, refusal] = [this.#line, this.#refusal];
      [this.#line, this.#length, this.#refusal] = ['', 0, undefined];
      yield refusal ? dropped(this.#head, line, refusal) : line.trim();
    }
  }

  #add(piece: string): void {
    if (this.#length < END_LENGTH) this.#head = (this.#line + piece).slice(0, END_LENGTH);
    if ((this.#length += piece.length) > MAX_MESSAGE_BYTES) throw new TooLong();
    try {
      if (!this.#refusal) countAnswer(this.meter, this.#length);
    } catch (error) {
      this.#refusal = asRefusal(error);
    }
    this.#line = this.#refusal ? (this.#line + piece).slice(-END_LENGTH) : this.#line + piece;
  }
}

export function dropped(head: string, tail: string, refusal: Refusal): Dropped {
  const [, written] =
    idFirst.exec(head.slice(0, END_LENGTH)) ?? idLast.exec(tail.slice(-END_LENGTH)) ?? [];
  return { id: written === undefined ? undefined : (JSON.parse(written) as Json), refusal };
}
