import type { ServerResponse } from 'node:http';
import type { JsonObject } from '../core/json.js';
import { isEncoded } from './headers.js';

/** Follows a stream's messages, so that the gateway's last word never lands inside one. */
export interface Framing {
  /** Ends the stream with `problem`. False if that cannot be done cleanly now. */
  endWith(res: ServerResponse, problem: JsonObject): boolean;
}

const framings = new WeakMap<ServerResponse, Framing>();

/** The responses in which the gateway has written only the start of a long message. */
export const midMessage = new WeakSet<ServerResponse>();

export function setFraming<F extends Framing>(res: ServerResponse, framing: F): F {
  framings.set(res, framing);
  return framing;
}

/** Ends a response that has begun. Cut short, it at least cannot pass for a whole one. */
export function endStream(res: ServerResponse, problem: JsonObject): void {
  // An event stream that nobody follows is the gateway's own, which writes whole events.
  const framing = framings.get(res) ?? (isPlainEventStream(res) ? new EventFraming() : undefined);
  // A caller who has stopped reading would keep the stream open by never taking its end.
  if (res.writableNeedDrain || midMessage.has(res) || !framing?.endWith(res, problem))
    res.destroy();
}

export function isPlainEventStream(res: ServerResponse): boolean {
  return (
    /^text\/event-stream\b/i.test(String(res.getHeader('content-type'))) &&
    !isEncoded(res.getHeader('content-encoding')) &&
    !res.hasHeader('content-length')
  );
}

/** A blank line ends an event. A comment after it, as some servers send for a heartbeat, begins none. */
const atBoundary = /(?:\r\n|\n|\r(?!\n)){2}$/;
const heartbeat = /^:[^\r\n]*\r?\n$/;
const COLON = 0x3a;
const TAIL_BYTES = 4;

export class EventFraming implements Framing {
  #tail = '\n\n';

  observe(part: Buffer): void {
    if (part[0] === COLON && atBoundary.test(this.#tail) && heartbeat.test(String(part))) return;
    const end = part.toString('latin1', Math.max(0, part.length - TAIL_BYTES));
    this.#tail = (this.#tail + end).slice(-TAIL_BYTES);
  }

  endWith(res: ServerResponse, problem: JsonObject): boolean {
    if (!atBoundary.test(this.#tail)) return false;
    res.end(`event: postern.error\ndata: ${JSON.stringify(problem)}\n\n`);
    return true;
  }
}
