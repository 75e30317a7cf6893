import type { ServerResponse } from 'node:http';
import { StringDecoder } from 'node:string_decoder';
import { createParser } from 'eventsource-parser';
import { Refusal } from '../../core/errors.js';

/** A message is read whole before it is screened, so there must be a largest one. */
export const MAX_MESSAGE_BYTES = 64 * 1024 * 1024;

/** A message's event, or a line that holds nothing of the server's and can leave as it is. */
export type StreamPart = { readonly id: string | undefined; readonly data: string } | string;

/** Gives the parts that each further piece of an event stream completes. */
export function eventReader(): (bytes: Buffer) => StreamPart[] {
  const decoder = new StringDecoder();
  const parts: StreamPart[] = [];
  const parser = createParser({
    maxBufferSize: MAX_MESSAGE_BYTES,
    onEvent({ event = 'message', id, data }) {
      if (event === 'message') parts.push({ id, data });
    },
    onRetry: (ms) => parts.push(`retry: ${ms}\n\n`),
    onComment: () => parts.push(':\n\n'),
    onError({ type }) {
      if (type === 'max-buffer-size-exceeded') throw unreadable();
    },
  });
  // What to pass over if it comes next: a byte-order mark, or the LF of a CRLF.
  let skipped = '\uFEFF';
  return (bytes) => {
    const text = decoder.write(bytes);
    const fresh = text.startsWith(skipped) ? text.slice(skipped.length) : text;
    if (text !== '') skipped = text.endsWith('\r') ? '\n' : '';
    // The parser would keep a final CR back, in case an LF follows, and with it a whole event.
    parser.feed(fresh.endsWith('\r') ? `${fresh}\n` : fresh);
    return parts.splice(0);
  };
}

export function eventText(data: string, id?: string): string {
  const head = id === undefined ? '' : `id: ${id}\n`;
  return `event: message\n${head}data: ${data.replaceAll('\n', '\ndata: ')}\n\n`;
}

export function beginEvents(res: ServerResponse): ServerResponse {
  return res
    .setHeader('content-type', 'text/event-stream')
    .setHeader('cache-control', 'no-cache, no-transform')
    .setHeader('x-accel-buffering', 'no');
}

export function unreadable(): Refusal {
  return new Refusal(
    'upstream_unavailable',
    `The MCP server gave no JSON-RPC response of at most ${MAX_MESSAGE_BYTES} bytes. The request may have run.`,
  );
}
