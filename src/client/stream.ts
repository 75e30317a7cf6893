import { createParser } from 'eventsource-parser';
import { errorFrom, PosternError, unexpected, unreachable } from './errors.js';
import { pause } from './pause.js';
import { overNetwork, type RequestOptions, type Transport } from './transport.js';

export interface ServerEvent {
  /** `message` if the server named none. */
  readonly event: string;
  readonly data: string;
  readonly id: string | undefined;
}

export interface StreamOptions extends RequestOptions {
  /** How many times in a row a GET may reconnect with no event in between. Default 8. */
  readonly retries?: number;
  /** Called before each wait to reconnect. */
  readonly onRetry?: (error: PosternError) => void;
  /** The stream has no end, so a GET reconnects after a clean one too. */
  readonly endless?: boolean;
  /** Take the connection for dead after this long without a byte. Default: never. */
  readonly silenceMs?: number;
}

/** What outlasts one connection. */
interface Progress {
  opened: boolean;
  lastEventId: string;
  retryMs: number;
}

const MAX_BACKOFF_MS = 10_000;

/** Only a GET reconnects, once it has been open: a repeated POST would run its prompt twice. */
export async function* streamEvents(
  transport: Transport,
  path: string,
  options: StreamOptions = {},
): AsyncGenerator<ServerEvent, void> {
  const { retries = 8, onRetry, endless, signal } = options;
  const method = options.method ?? (options.json === undefined ? 'GET' : 'POST');
  const mayRepeat = method.toUpperCase() === 'GET' && retries > 0;
  const progress: Progress = { opened: false, lastEventId: '', retryMs: 500 };

  for (let failures = 0; ; failures++) {
    let error = unreachable('The stream ended.');
    try {
      const response = connect(transport, path, options, progress);
      let heard = false;
      for await (const event of response) {
        signal?.throwIfAborted();
        [heard, failures] = [true, 0];
        yield event;
      }
      // Without ids, a server could only say it all again.
      const resumable = heard && progress.lastEventId !== '';
      if (!mayRepeat || !(endless ?? resumable)) return;
    } catch (thrown) {
      const passing = thrown instanceof PosternError && thrown.tryLater;
      if (!passing || !mayRepeat || !progress.opened) throw thrown;
      error = thrown;
    }
    if (failures >= retries) throw error;
    onRetry?.(error);
    const backoffMs = Math.min(progress.retryMs * 2 ** failures, MAX_BACKOFF_MS);
    const waitMs = Math.max(backoffMs, progress.retryMs, (error.retryAfterSecs ?? 0) * 1000);
    // Spread out, so that a restarted gateway is not met by all its clients at once.
    await pause(waitMs * (1 + Math.random() / 4), signal);
  }
}

async function* connect(
  transport: Transport,
  path: string,
  options: StreamOptions,
  progress: Progress,
): AsyncGenerator<ServerEvent, void> {
  const headers = new Headers(options.headers);
  if (!headers.has('Accept')) headers.set('Accept', 'text/event-stream');
  if (progress.lastEventId) headers.set('Last-Event-ID', asHeaderBytes(progress.lastEventId));
  const response = await transport.send(path, { ...options, headers });
  if (!response.body) return;

  const reader = (response.body as ReadableStream<Uint8Array>).getReader();
  const decoder = new TextDecoder();
  const parsed: ServerEvent[] = [];
  const parser = createParser({
    onEvent: ({ event = 'message', data, id }) => parsed.push({ event, data, id }),
    onRetry: (ms) => (progress.retryMs = Math.max(ms, 1)),
  });
  try {
    const type = response.headers.get('Content-Type') ?? 'untyped';
    if (!/^text\/event-stream\b/i.test(type)) {
      throw unexpected(response.status, `The answer is ${type}, not an event stream.`);
    }
    progress.opened = true;
    for (;;) {
      const chunk = await within(options.silenceMs, overNetwork(reader.read(), options.signal));
      if (chunk.done) return;
      parser.feed(decoder.decode(chunk.value, { stream: true }));
      for (const event of parsed.splice(0)) {
        if (event.event === 'postern.error') throw errorFrom(event.data, 502);
        progress.lastEventId = event.id ?? progress.lastEventId;
        yield event;
      }
    }
  } finally {
    // It fails only if the connection has, and that is already being reported.
    await reader.cancel().catch(() => undefined);
  }
}

function within<T>(ms: number | undefined, read: Promise<T>): Promise<T> {
  if (ms === undefined) return read;
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(unreachable('The stream has gone silent.')), ms);
    void read.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

/** `Headers` takes one character a byte, and the standard sends an event's id as UTF-8. */
function asHeaderBytes(text: string): string {
  return String.fromCharCode(...new TextEncoder().encode(text));
}
