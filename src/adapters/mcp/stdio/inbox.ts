import { asRefusal, type Refusal } from '../../../core/errors.js';
import type { Meter } from '../../../http/memory.js';
import { countAnswer } from '../../../proxy/answer.js';
import type { Messages, StreamPart } from '../../../proxy/messages.js';
import { MAX_MESSAGE_BYTES, unreadable, type ServerMessage } from '../server-message.js';

/** What a process has said to one request or listener, until it is read. */
export class Inbox implements Messages {
  #unread: ServerMessage[] = [];
  #unreadLength = 0;
  /** Of those, and of the ones that were read last, which may not have left. */
  #weight = 0;
  #unreadWeight = 0;
  #ended = false;
  #failure: Refusal | undefined;
  #wake: (() => void) | undefined;

  constructor(private readonly meter: Meter = () => undefined) {}

  get ready(): boolean {
    return this.#ended || this.#unread.length > 0;
  }

  get finished(): boolean {
    return this.#ended && this.#unread.length === 0;
  }

  add(message: ServerMessage, isLast = false): void {
    if (this.#ended || this.#failure) return;
    // Others share the pipe, so it cannot be paused for one slow reader.
    if (this.#unreadLength > MAX_MESSAGE_BYTES) {
      this.fail(unreadable());
      return;
    }
    const weight = message.text.length + (message.weight ?? 0);
    try {
      countAnswer(this.meter, (this.#weight += weight));
    } catch (error) {
      this.fail(asRefusal(error));
      return;
    }
    this.#unread.push(message);
    this.#unreadWeight += weight;
    this.#unreadLength += message.text.length;
    this.#ended = isLast;
    this.#wake?.();
  }

  fail(failure: Refusal): void {
    this.#failure ??= failure;
    this.#wake?.();
  }

  /** Waits for the first message, and gives it if it is also the last. */
  async only(): Promise<ServerMessage | undefined> {
    while (!this.ready) await this.#news();
    return this.#ended && this.#unread.length === 1 ? this.#unread[0] : undefined;
  }

  async read(): Promise<StreamPart[] | undefined> {
    if (!this.#failure) countAnswer(this.meter, (this.#weight = this.#unreadWeight));
    while (!this.ready) await this.#news();
    if (this.finished) return undefined;
    this.#unreadLength = this.#unreadWeight = 0;
    return this.#unread.splice(0).map((read) => ({ data: read.text, read }));
  }

  #news(): Promise<void> {
    if (this.#failure) return Promise.reject(this.#failure);
    return new Promise((resolve) => (this.#wake = resolve));
  }
}
