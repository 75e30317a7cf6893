import type { IncomingHttpHeaders, ServerResponse } from 'node:http';
import type { Duplex } from 'node:stream';
import { TextDecoder } from 'node:util';
import { asRefusal, Refusal } from '../core/errors.js';
import { decodeUtf8 } from '../core/json.js';
import { isEncoded } from '../http/headers.js';
import { COPIES, type Meter } from '../http/memory.js';
import { drained, isOver } from '../http/response.js';
import { EventFraming, isPlainEventStream, setFraming } from '../http/stream-endings.js';
import { adoptHead } from './response-headers.js';

export interface Answer {
  readonly status: number;
  readonly statusText: string;
  readonly headers: IncomingHttpHeaders;
  /** Known once it is `finished`. */
  readonly trailers?: IncomingHttpHeaders | undefined;
  /** The connection, if the upstream switched protocols. */
  readonly socket?: Duplex | undefined;
  /** Whether `read` has given all that there is. */
  readonly finished: boolean;
  /** Whether `read` would not have to wait. */
  readonly ready: boolean;
  /** What has come since the last read, or undefined at the end. Fails with an UpstreamFailure. */
  read(): Promise<Buffer | undefined>;
}

export interface RelayHooks {
  /** Awaited before the head, and each later part, leaves. */
  beforeBytes?(part: Buffer | undefined): Promise<unknown> | undefined;
  /** Awaited before the part that lets the caller see the answer as whole. */
  readonly beforeEnd?: (() => Promise<unknown>) | undefined;
}

const otherCharset = /charset=(?!"?(utf-?8|us-ascii)\b)/i;

/** Streams an answer to the caller, no faster than the caller reads. */
export async function relay(
  answer: Answer,
  res: ServerResponse,
  hooks: RelayHooks = {},
): Promise<void> {
  let framing: EventFraming | undefined;
  // A head that comes alone leaves alone: a stream's first event may be minutes away.
  let part = answer.ready ? await answer.read() : undefined;

  for (;;) {
    const { finished } = answer;
    const gate = hooks.beforeBytes?.(part);
    if (gate) await gate;
    if (finished && hooks.beforeEnd) await hooks.beforeEnd();
    if (isOver(res)) return;

    if (!res.headersSent) {
      adoptHead(answer, res);
      res.writeHead(answer.status);
      if (!finished && isPlainEventStream(res)) framing = setFraming(res, new EventFraming());
    }
    if (finished && answer.trailers && res.chunkedEncoding) res.addTrailers(answer.trailers);
    if (finished) return void res.end(part);
    if (part) framing?.observe(part);
    // Unlike `flushHeaders`, an empty buffer leaves bytes above 127 in a header as they are.
    if (!res.write(part ?? Buffer.alloc(0))) await drained(res);
    part = await answer.read();
  }
}

/** An answer's whole body as text; undefined if it is longer than `maxBytes` or not plain UTF-8. */
export async function hold(
  answer: Answer,
  maxBytes: number,
  meter: Meter,
): Promise<string | undefined> {
  const { 'content-encoding': encoding, 'content-type': type } = answer.headers;
  let decoder: TextDecoder | undefined;
  let text = '';
  let length = 0;
  for (let stream = true; stream;) {
    const part = await answer.read();
    length += part?.length ?? 0;
    if (length > maxBytes) return undefined;
    countAnswer(meter, length);
    stream = !answer.finished && part !== undefined;
    if (stream) decoder ??= new TextDecoder('utf-8', { fatal: true });
    try {
      text += decoder ? decoder.decode(part, { stream }) : decodeUtf8(part ?? Buffer.alloc(0));
    } catch {
      return undefined;
    }
  }
  return isEncoded(encoding) || otherCharset.test(String(type)) ? undefined : text;
}

/** By now the upstream has acted, so a lack of room must not read as "try again". */
export function countAnswer(meter: Meter, bytes: number): void {
  try {
    meter(COPIES * bytes);
  } catch (cause) {
    const detail = `The request ran, but its answer is not delivered. ${asRefusal(cause).message}`;
    throw new Refusal('upstream_unavailable', detail, { fields: { executed: true }, cause });
  }
}
