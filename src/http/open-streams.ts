import type { ServerResponse } from 'node:http';
import { asRefusal, Refusal } from '../core/errors.js';
import type { Standing } from './context.js';

export interface Watched {
  readonly res: ServerResponse;
  readonly request: { readonly standing: Standing | undefined; readonly isWaiting: boolean };
  /** Whom it is counted for. */
  readonly caller: string | undefined;
  readonly recheckMs: number;
  readonly end: (res: ServerResponse, refusal: Refusal) => void;
}

interface Count {
  open: number;
}

interface Watch {
  readonly stream: Watched;
  readonly count: Count | undefined;
  dueAt: number;
  afterOutage: boolean;
  /** Once its credential has expired, the last moment at which it had not. */
  asOf: number | undefined;
  /** In the list of watches. */
  position: number;
}

const SWEEP_MS = 100;

/**
 * Every response in progress; one whose head has left is an open stream. Those are checked again,
 * as are calls that wait on a card. One timer serves them all, so a short request costs an entry in a list.
 */
export class OpenStreams {
  // Not a Set: under churn its discarded tables keep finished requests alive until a full
  // garbage collection, which slows every request.
  readonly #watches: Watch[] = [];
  readonly #counts = new Map<string, Count>();
  #sweeper: NodeJS.Timeout | undefined;

  get size(): number {
    return this.#open().length;
  }

  /** False, and it is not watched, if its caller has `maxOpen` already. */
  watch(stream: Watched, maxOpen: number): boolean {
    const { res, request, caller } = stream;
    const count = caller === undefined ? undefined : this.#countOf(caller);
    if (count && count.open >= maxOpen) return false;
    if (res.destroyed) return true;
    const dueAt = (request.standing?.checkedAt ?? performance.now()) + stream.recheckMs;
    const position = this.#watches.length;
    const watch = { stream, count, dueAt, afterOutage: false, asOf: undefined, position };
    this.#watches.push(watch);
    if (count) count.open++;
    res.on('close', () => this.#remove(watch));
    this.#sweeper ??= setInterval(() => this.#sweep(), SWEEP_MS).unref();
    return true;
  }

  endAll(refusal: Refusal): void {
    for (const watch of this.#open()) this.#end(watch, refusal);
  }

  /** Until there is another response to watch. */
  stopSweeping(): void {
    clearInterval(this.#sweeper);
    this.#sweeper = undefined;
  }

  #countOf(caller: string): Count {
    let count = this.#counts.get(caller);
    if (!count) this.#counts.set(caller, (count = { open: 0 }));
    return count;
  }

  #open(): Watch[] {
    return this.#watches.filter(({ stream }) => stream.res.headersSent);
  }

  #sweep(): void {
    // A token expires on a date. An interval must not follow a clock that can be set.
    const [date, now] = [Date.now(), performance.now()];
    for (const watch of [...this.#watches]) {
      const { res, request } = watch.stream;
      const { standing, isWaiting } = request;
      // A pipelined response that never got the socket has no `close` of its own.
      if (!res.socket && res.req.socket.destroyed) res.destroy().emit('close');
      if (!standing || !(res.headersSent || isWaiting)) continue;
      const { expiresAt = Infinity } = standing;
      if (date >= expiresAt && (isWaiting || res.req.method !== 'POST')) {
        this.#end(watch, new Refusal('invalid_token', 'The token has expired.'));
      } else if (date >= expiresAt && watch.asOf === undefined) {
        // A feed can be opened again with a new token. The answer to a POST would be lost.
        watch.asOf = expiresAt - 1;
        void this.#recheck(watch, standing);
      } else if (now + SWEEP_MS > watch.dueAt) void this.#recheck(watch, standing);
    }
    for (const [caller, { open }] of this.#counts) if (open === 0) this.#counts.delete(caller);
    if (this.#watches.length === 0) this.stopSweeping();
  }

  async #recheck(watch: Watch, standing: Standing): Promise<void> {
    const nextAt = performance.now() + watch.stream.recheckMs;
    watch.dueAt = Infinity;
    try {
      await standing.recheck(watch.asOf);
      watch.afterOutage = false;
    } catch (error) {
      const refusal = asRefusal(error);
      if (refusal.status < 500 || watch.afterOutage) {
        this.#end(watch, refusal);
        return;
      }
      watch.afterOutage = true;
    }
    watch.dueAt = nextAt;
  }

  #end(watch: Watch, refusal: Refusal): void {
    if (this.#remove(watch)) watch.stream.end(watch.stream.res, refusal);
  }

  #remove(watch: Watch): boolean {
    if (this.#watches[watch.position] !== watch) return false;
    if (watch.count) watch.count.open--;
    const last = this.#watches.pop();
    if (last && last !== watch) {
      last.position = watch.position;
      this.#watches[last.position] = last;
    }
    return true;
  }
}
