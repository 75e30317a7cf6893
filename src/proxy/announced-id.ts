import { createParser } from 'eventsource-parser';
import { isJsonObject, parseJson } from '../core/json.js';
import { conversationKey, idsInJson } from './conversation-id.js';
import type { Answer } from './exchange.js';

export interface SearchLimits {
  readonly body_bytes: number;
  readonly json_depth: number;
}

/** Looks through an answer, as it passes, for the id that the upstream gave a new conversation. */
export class AnnouncedId {
  #key: string | undefined;
  /** Since the last whole message. */
  #bytes = 0;
  #text = '';
  readonly #decoder = new TextDecoder();
  readonly #events = createParser({ onEvent: ({ data }) => this.#read(data) });

  constructor(
    private readonly answer: Answer,
    private readonly fields: readonly string[],
    private readonly limits: SearchLimits,
  ) {}

  /** The id's key, once: when `part` completes the first message that has it. */
  find(part: Buffer | undefined): string | undefined {
    this.#bytes += part?.length ?? 0;
    if (this.#key !== undefined || this.#bytes > this.limits.body_bytes) return undefined;

    const type = String(this.answer.headers['content-type']);
    const text = this.#decoder.decode(part, { stream: true });
    if (/event-stream/i.test(type)) this.#events.feed(text);
    else if (/ndjson|jsonl/i.test(type)) this.#feedLines(text);
    else this.#text += text;
    if (this.answer.finished) this.#read(this.#text);
    return this.#key;
  }

  #feedLines(text: string): void {
    const [first = '', ...others] = text.split('\n');
    this.#text += first;
    for (const line of others) {
      this.#read(this.#text);
      this.#text = line;
    }
  }

  #read(message: string): void {
    this.#bytes = 0;
    if (this.#key !== undefined || !message.trimStart().startsWith('{')) return;
    try {
      const value = parseJson(message, this.limits.json_depth);
      const [id] = isJsonObject(value)
        ? this.fields.flatMap((field) => idsInJson(value, field))
        : [];
      if (id !== undefined) this.#key = conversationKey(id);
    } catch {
      // A message that is not JSON, or has no usable id, announces nothing.
    }
  }
}
