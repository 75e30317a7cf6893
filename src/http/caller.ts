import type { IncomingMessage, ServerResponse } from 'node:http';
import { admissionOf, contextOf } from './context.js';
import { meterFor } from './memory.js';
import { isOver } from './response.js';

/** A request's sender, who may leave or lose its standing while it waits. */
export class HttpCaller {
  #signal: AbortSignal | undefined;

  constructor(
    private readonly req: IncomingMessage,
    private readonly res: ServerResponse,
    readonly patient = false,
  ) {}

  get gone(): boolean {
    return isOver(this.res);
  }

  get signal(): AbortSignal {
    contextOf(this.req).isWaiting = true;
    if (this.#signal) return this.#signal;
    const controller = new AbortController();
    if (this.gone) controller.abort();
    else this.res.once('close', () => controller.abort());
    return (this.#signal = controller.signal);
  }

  hold(bytes: number): void {
    meterFor(this.res)(bytes);
  }

  recheck(): Promise<void> {
    contextOf(this.req).isWaiting = false;
    return admissionOf(this.req).recheck();
  }
}

/** The session that a request names in `X-Postern-Session`, if it names one. */
export function sessionChoiceOf({ headers }: IncomingMessage): { id?: string } {
  const id = headers['x-postern-session'];
  return id ? { id: String(id) } : {};
}
