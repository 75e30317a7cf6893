import type { IncomingMessage } from 'node:http';
import { PassThrough, type Readable } from 'node:stream';

const MAX_KEPT_BYTES = 64 * 1024;

export function hasBody({ headers }: IncomingMessage): boolean {
  return 'transfer-encoding' in headers || Number(headers['content-length']) > 0;
}

/** A caller's body on its way upstream. A short one is remembered, so that it can go again. */
export class StreamedBody {
  #kept: Buffer[] = [];
  #bytes = 0;

  constructor(private readonly req: IncomingMessage) {}

  get canReopen(): boolean {
    return this.#bytes <= MAX_KEPT_BYTES;
  }

  /** Not the request itself: undici destroys a body when it fails, and the caller needs an answer. */
  open(mayReopen: boolean): Readable {
    const { req } = this;
    const copy = new PassThrough();
    req.unpipe().off('data', this.#keep);
    for (const chunk of this.#kept.splice(0)) copy.write(chunk);
    if (mayReopen) req.on('data', this.#keep);
    copy.on('error', () => undefined);
    return req.pipe(copy);
  }

  /** The upstream wants no more of it, and the caller's connection must not stall on the rest. */
  discard(): void {
    this.req.unpipe().resume();
  }

  readonly #keep = (chunk: Buffer) => {
    this.#bytes += chunk.length;
    if (this.canReopen) this.#kept.push(chunk);
    else this.#kept = [];
  };
}
