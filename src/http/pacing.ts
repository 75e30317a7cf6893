import type { IncomingMessage, ServerResponse } from 'node:http';
import { Transform, type Readable } from 'node:stream';
import { turnToFlow } from '../core/pacing.js';
import { contextOf } from './context.js';
import { drained, isOver } from './response.js';
import { midMessage } from './stream-endings.js';

/** What one read of a socket brings. Left alone, Node makes 32 of them on each socket in each turn. */
export const TURN_BYTES = 64 * 1024;

/** Whose turns a request's large work takes. Strangers share theirs. */
export function callerOf(req: IncomingMessage): string {
  return contextOf(req).admission?.principal.id ?? '';
}

/** Lets a body flow, with a wait for its caller's turn after each long stretch. */
export function flowInTurns(req: IncomingMessage, body: Readable = req): void {
  let bytes = 0;
  body.resume().on('data', ({ length }: Buffer) => {
    if ((bytes += length) < TURN_BYTES / 2) return;
    bytes = 0;
    body.pause();
    void turnToFlow(callerOf(req)).then(() => body.resume());
  });
}

/** The same for a body that is piped, whose pauses are the pipe's. */
export function passingInTurns(req: IncomingMessage): Transform {
  let bytes = 0;
  return new Transform({
    transform(chunk: Buffer, _encoding, done) {
      if ((bytes += chunk.length) <= TURN_BYTES) {
        done(null, chunk);
        return;
      }
      bytes = 0;
      this.push(chunk);
      void turnToFlow(callerOf(req)).then(() => done());
    },
  });
}

/** Writes one message no faster than its caller reads, or ends with it. A short one is one write. */
export async function writeInTurns(
  res: ServerResponse,
  pieces: Iterable<string>,
  isLast = false,
): Promise<void> {
  let text = '';
  for (const piece of pieces) {
    if (text.length >= TURN_BYTES) {
      if (isOver(res)) return;
      midMessage.add(res);
      if (!res.write(text)) await drained(res);
      await turnToFlow(callerOf(res.req));
      text = '';
    }
    text += piece;
  }
  midMessage.delete(res);
  if (res.writableEnded) return;
  if (isLast) res.end(text);
  else if (!res.write(text)) await drained(res);
}
