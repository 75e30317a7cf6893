import { StringDecoder } from 'node:string_decoder';
import { createParser } from 'eventsource-parser';
import type { Meter } from '../http/memory.js';
import { countAnswer, type Answer } from './answer.js';

// An answer as the messages that it is made of, for whoever observes or rewrites them one by one.

export interface Message {
  readonly data: string;
  /** An event's own fields. */
  readonly event?: string | undefined;
  readonly id?: string | undefined;
}

/** A message, or a line that holds nothing of the upstream's and can leave as it is. */
export type StreamPart = Message | string;

/** Gives the parts that each further piece of an answer completes. Fails with TooLong. */
export type MessageReader = (bytes: Buffer | undefined, isLast?: boolean) => StreamPart[];

export interface Messages extends Pick<Answer, 'ready' | 'finished'> {
  /** Those that have come since the last read, or undefined at the end. */
  read(): Promise<StreamPart[] | undefined>;
}

export class TooLong extends Error {
  override readonly name = 'TooLong';
}

export function formatOf({ headers }: Answer): 'events' | 'lines' | 'whole' {
  const type = String(headers['content-type']);
  if (/^text\/event-stream\b/i.test(type)) return 'events';
  return /ndjson|jsonl/i.test(type) ? 'lines' : 'whole';
}

/** For one who observes an answer while `relay` passes it on. */
export function readerFor(answer: Answer, maxLength: number): MessageReader {
  const format = formatOf(answer);
  return format === 'events' ? eventReader(maxLength) : textReader(format === 'lines', maxLength);
}

/** For one who holds each message, and writes what may leave of it. */
export function messagesOf(answer: Answer, maxLength: number, meter: Meter): Messages {
  let held = 0;
  const partsIn = readerFor(answer, maxLength);
  return {
    get ready() {
      return answer.ready;
    },
    get finished() {
      return answer.finished;
    },
    async read() {
      countAnswer(meter, held);
      const bytes = await answer.read();
      countAnswer(meter, (held += bytes?.length ?? 0));
      const parts = partsIn(bytes, answer.finished);
      // They count until the next read, by when they have left.
      if (parts.length > 0) held = 0;
      return bytes || parts.length > 0 ? parts : undefined;
    },
  };
}

export function eventReader(maxLength = Infinity): MessageReader {
  const decoder = new StringDecoder();
  const parts: StreamPart[] = [];
  const parser = createParser({
    maxBufferSize: maxLength,
    onEvent: (event) => parts.push(event),
    onRetry: (ms) => parts.push(`retry: ${ms}\n\n`),
    onComment: () => parts.push(':\n\n'),
    onError({ type }) {
      if (type === 'max-buffer-size-exceeded') throw new TooLong();
    },
  });
  // What to pass over if it comes next: a byte-order mark, or the LF of a CRLF.
  let skipped = '\uFEFF';
  return (bytes) => {
    const text = bytes ? decoder.write(bytes) : '';
    const fresh = text.startsWith(skipped) ? text.slice(skipped.length) : text;
    if (text !== '') skipped = text.endsWith('\r') ? '\n' : '';
    // The parser would keep a final CR back, in case an LF follows, and with it a whole event.
    parser.feed(fresh.endsWith('\r') ? `${fresh}\n` : fresh);
    return parts.splice(0);
  };
}

export function textReader(byLine: boolean, maxLength: number): MessageReader {
  const decoder = new TextDecoder();
  let unfinished = '';
  return (bytes, isLast = false) => {
    const text = decoder.decode(bytes, { stream: !isLast });
    const [first = '', ...others] = byLine ? text.split('\n') : [text];
    const messages = [unfinished + first, ...others];
    if (messages.some(({ length }) => length > maxLength)) throw new TooLong();
    unfinished = isLast ? '' : (messages.pop() ?? '');
    return messages.filter(Boolean).map((data) => ({ data }));
  };
}

export function eventText(data: string, id?: string, event?: string): string {
  return [...eventPieces([data], id, event)].join('');
}

export function* eventPieces(data: Iterable<string>, id?: string, event = 'message') {
  yield `event: ${event}\n${id === undefined ? '' : `id: ${id}\n`}data: `;
  for (const piece of data) yield piece.replaceAll('\n', '\ndata: ');
  yield '\n\n';
}
