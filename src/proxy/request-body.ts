import type { IncomingMessage } from 'node:http';
import { Socket } from 'node:net';
import { finished, type Readable } from 'node:stream';
import { passingInTurns } from '../http/pacing.js';

const MAX_KEPT_BYTES = 64 * 1024;
/** How long a caller who has its answer may go on sending, on a connection that is to close. */
const LINGER_MS = 30_000;

/** A caller's body on its way upstream. A short one is remembered, so that it can go again. */
export class StreamedBody {
  #kept: Buffer[] = [];
  #bytes = 0;

  /** `source` is the request, or what a stage has piped it through. */
  constructor(
    private readonly req: IncomingMessage,
    private readonly source: Readable = req,
  ) {}

  get canReopen(): boolean {
    return this.#bytes <= MAX_KEPT_BYTES;
  }

  /** Not the request itself: undici destroys a body when it fails, and the caller needs an answer. */
  open(mayReopen: boolean): Readable {
    const { source } = this;
    const copy = passingInTurns(this.req);
    source.unpipe().off('data', this.#keep);
    for (const chunk of this.#kept.splice(0)) copy.write(chunk);
    if (mayReopen) source.on('data', this.#keep);
    copy.on('error', () => undefined);
    if (source !== this.req) finished(source, (error) => error && copy.destroy(error));
    return source.pipe(copy);
  }

  /** The upstream wants no more of it, and the caller's connection must not stall on the rest. */
  discard(): void {
    discardBody(this.req);
  }

  readonly #keep = (chunk: Buffer) => {
    this.#bytes += chunk.length;
    if (this.canReopen) this.#kept.push(chunk);
    else this.#kept = [];
  };
}

export function discardBody(req: IncomingMessage): void {
  req.unpipe().resume();
  if (!req.complete) closeGently(req);
}

/**
 * After a connection's last answer Node closes it at once. That resets a caller who is still
 * sending, and who may then never read the answer (RFC 9112, section 9.6).
 */
function closeGently(req: IncomingMessage): void {
  const { socket } = req;
  const close = () => Socket.prototype.destroySoon.call(socket);
  socket.destroySoon = () => {
    if (req.complete) {
      close();
      return;
    }
    const timer = setTimeout(close, LINGER_MS).unref();
    socket.once('close', () => clearTimeout(timer)).end();
    req.once('end', close);
  };
}
